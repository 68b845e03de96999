//! What real brokers do only by chance.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use kafka_protocol::ResponseError::{self, *};
use kafka_protocol::messages::ApiKey::{self, *};

use super::Deadline;
use super::scripted::{Action, Cluster, OFFSET, Scripted, Sent};
use crate::kafka::{Client, OffsetsOf, Write};
use crate::model::cluster::error::{KafkaError, Operation};
use crate::model::cluster::names::{BrokerId, GroupId};
use crate::model::group::State;
use crate::model::group::error::ListingGap;
use crate::model::testing::tp;

fn ample() -> Deadline {
    Deadline::after(Duration::from_secs(30))
}

fn healthy(_: &mut Cluster, _: &Sent) -> Action {
    Action::Answer
}

/// Does something else at the first `times` requests of one API.
fn at_first(
    times: usize,
    api: ApiKey,
    action: impl Fn() -> Action,
) -> impl FnMut(&mut Cluster, &Sent) -> Action {
    move |_, sent| {
        if sent.api == api && sent.earlier < times {
            action()
        } else {
            Action::Answer
        }
    }
}

fn offsets(
    client: &mut Client,
    groups: &[&str],
    deadline: Deadline,
) -> Vec<Result<i64, KafkaError>> {
    let offsets_of = |group| OffsetsOf {
        group,
        group_type: None,
    };
    let groups: Vec<_> = groups.iter().map(|&group| GroupId::from(group)).collect();
    let commits = client
        .read_groups(
            &[],
            &Vec::from_iter(groups.iter().map(offsets_of)),
            deadline,
        )
        .commits;
    commits
        .into_iter()
        .map(|commits| Ok(commits?.offsets[&tp("t", 0)].offset.0))
        .collect()
}

fn delete(client: &mut Client, groups: &[&str], deadline: Deadline) -> Vec<Result<(), KafkaError>> {
    let groups: Vec<_> = groups.iter().map(|&group| GroupId::from(group)).collect();
    let deletion = |group| Write {
        group_type: None,
        group,
        commits: Vec::new(),
        removals: Vec::new(),
        delete_group: true,
    };
    let receipts = client.write(&Vec::from_iter(groups.iter().map(deletion)), deadline);
    receipts
        .iter()
        .map(|receipt| receipt.for_deletion())
        .collect()
}

/// Returns each listed group as `name state`, and the gaps.
fn list(client: &mut Client, deadline: Deadline) -> (Vec<String>, Vec<ListingGap>) {
    let listing = client.list_groups(deadline).unwrap();
    let groups = listing
        .groups
        .iter()
        .map(|group| format!("{} {}", group.id, group.state));
    (groups.collect(), listing.gaps)
}

/// Returns each request of one API as `broker: groups`.
fn requests(kafka: &Scripted, api: ApiKey) -> Vec<String> {
    kafka
        .sent(api)
        .iter()
        .map(|sent| format!("{}: {}", sent.broker, sent.groups.join(" ")))
        .collect()
}

#[test]
fn groups_share_bounded_requests_to_their_coordinators() {
    let names: Vec<_> = (0..1300).map(|number| format!("g{number}")).collect();
    let placed: Vec<_> = (0..)
        .zip(&names)
        .map(|(number, name)| (name.as_str(), i32::from(number < 1100)))
        .collect();
    let kafka = Scripted::new(&placed, healthy);
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    assert_eq!(
        offsets(&mut kafka.client(), &names, ample()),
        [Ok(OFFSET); 1300]
    );
    let sizes: Vec<_> = kafka
        .sent(OffsetFetch)
        .iter()
        .map(|sent| (sent.broker, sent.groups.len()))
        .collect();
    assert_eq!(sizes, [(0, 200), (1, 500), (1, 500), (1, 100)]);
    assert_eq!(kafka.sent(FindCoordinator).len(), 3);
}

#[test]
fn a_broker_with_only_old_versions_gets_one_group_in_each_request() {
    let kafka = Scripted::new(&[("a", 1), ("b", 1)], healthy);
    kafka.cluster.borrow_mut().newest_versions =
        [(FindCoordinator as i16, 3), (OffsetFetch as i16, 7)].into();
    assert_eq!(
        offsets(&mut kafka.client(), &["a", "b"], ample()),
        [Ok(OFFSET); 2]
    );
    assert_eq!(requests(&kafka, FindCoordinator), ["0: a", "0: b"]);
    assert_eq!(requests(&kafka, OffsetFetch), ["1: a", "1: b"]);

    kafka.cluster.borrow_mut().newest_versions = [(OffsetFetch as i16, 1)].into();
    assert_eq!(
        offsets(&mut kafka.client(), &["a"], ample()),
        [Err(KafkaError::Unsupported)]
    );
}

#[test]
fn a_coordinator_that_has_moved_is_looked_up_again() {
    let kafka = Scripted::new(&[("a", 1), ("b", 1)], |cluster, sent| {
        if sent.api == OffsetFetch {
            cluster.groups.insert("b".into(), 2);
        }
        Action::Answer
    });
    assert_eq!(
        offsets(&mut kafka.client(), &["a", "b"], ample()),
        [Ok(OFFSET); 2]
    );
    assert_eq!(requests(&kafka, OffsetFetch), ["1: a b", "2: b"]);
}

#[test]
fn a_loading_coordinator_is_waited_for_until_the_deadline() {
    let loading = || Action::Refuse(CoordinatorLoadInProgress);
    let kafka = Scripted::new(&[("a", 1)], at_first(3, OffsetFetch, loading));
    assert_eq!(offsets(&mut kafka.client(), &["a"], ample()), [Ok(OFFSET)]);
    assert_eq!(kafka.sent(FindCoordinator).len(), 1);

    let kafka = Scripted::new(&[("a", 1)], at_first(usize::MAX, OffsetFetch, loading));
    let soon = Deadline::after(Duration::from_millis(500));
    assert_eq!(
        offsets(&mut kafka.client(), &["a"], soon),
        [Err(KafkaError::CoordinatorLoading)]
    );
    assert!(
        kafka.sent(OffsetFetch).len() < 10,
        "there are pauses between the attempts"
    );
}

#[test]
fn a_missing_coordinator_is_waited_for_unless_its_partition_has_no_leader() {
    let unavailable = || Action::Refuse(CoordinatorNotAvailable);
    let kafka = Scripted::new(&[("a", 1)], at_first(3, FindCoordinator, unavailable));
    assert_eq!(offsets(&mut kafka.client(), &["a"], ample()), [Ok(OFFSET)]);

    let kafka = Scripted::new(
        &[("a", 1)],
        at_first(usize::MAX, FindCoordinator, unavailable),
    );
    kafka.cluster.borrow_mut().offsets_leaders = Some(vec![0, -1]);
    assert_eq!(
        offsets(&mut kafka.client(), &["a"], ample()),
        [Err(KafkaError::NoCoordinator)]
    );
    assert!(kafka.sent(FindCoordinator).len() <= 3);
}

#[test]
fn only_the_retriable_part_of_a_batch_is_sent_again() {
    let partly = || {
        Action::RefuseGroups(
            [
                ("b", CoordinatorLoadInProgress),
                ("c", GroupAuthorizationFailed),
            ]
            .into(),
        )
    };
    let kafka = Scripted::new(
        &[("a", 1), ("b", 1), ("c", 1)],
        at_first(1, OffsetFetch, partly),
    );
    let denied = Err(KafkaError::GroupDenied(Operation::Describe));
    assert_eq!(
        offsets(&mut kafka.client(), &["a", "b", "c"], ample()),
        [Ok(OFFSET), Ok(OFFSET), denied]
    );
    assert_eq!(requests(&kafka, OffsetFetch), ["1: a b c", "1: b"]);
}

#[test]
fn one_group_that_fails_its_whole_batch_costs_only_itself() {
    // No release of Kafka has this code, so no enum knows it.
    let kafka = Scripted::new(&[("a", 1), ("b", 1)], |_, sent| {
        let is_spoiled = sent.api == DeleteGroups && sent.groups.contains(&"b".to_owned());
        if is_spoiled {
            Action::Refuse(ResponseError::Unknown(999))
        } else {
            Action::Answer
        }
    });
    assert_eq!(
        delete(&mut kafka.client(), &["a", "b"], ample()),
        [Ok(()), Err(KafkaError::Other(999))]
    );
}

#[test]
fn a_write_whose_reply_was_lost_is_never_called_refused() {
    let kafka = Scripted::new(&[("a", 0)], at_first(1, DeleteGroups, || Action::LoseReply));
    assert_eq!(
        delete(&mut kafka.client(), &["a"], ample()),
        [Err(KafkaError::ReplyLost)]
    );
    assert!(!KafkaError::ReplyLost.is_refusal());
    assert_eq!(
        delete(&mut kafka.client(), &["a"], ample()),
        [Err(KafkaError::NoSuchGroup)]
    );
}

#[test]
fn an_unanswered_write_is_told_from_one_that_was_never_sent() {
    let kafka = Scripted::new(
        &[("a", 0)],
        at_first(usize::MAX, DeleteGroups, || Action::NeverAnswer),
    );
    let mut client = kafka.client();
    let soon = Deadline::after(Duration::from_millis(700));
    assert_eq!(
        delete(&mut client, &["a"], soon),
        [Err(KafkaError::NoAnswer(Some(BrokerId(0))))]
    );
    client.dispatcher.interrupted.store(true, Ordering::Relaxed);
    assert_eq!(
        delete(&mut client, &["a"], ample()),
        [Err(KafkaError::NotSent)]
    );
    assert_eq!(kafka.sent(DeleteGroups).len(), 1);
}

#[test]
fn a_late_reply_counts_and_is_not_asked_for_twice() {
    let late = || Action::AnswerAfter(Duration::from_millis(900));
    let kafka = Scripted::new(&[("a", 1)], at_first(1, OffsetFetch, late));
    assert_eq!(offsets(&mut kafka.client(), &["a"], ample()), [Ok(OFFSET)]);
    assert_eq!(requests(&kafka, OffsetFetch), ["1: a"]);
}

#[test]
fn a_reply_to_an_abandoned_request_answers_no_later_one() {
    let kafka = Scripted::new(&[("a", 1), ("b", 1)], |_, sent| {
        match (sent.api, sent.earlier) {
            (OffsetFetch, 0) => Action::AnswerAfter(Duration::from_millis(300)),
            (OffsetFetch, _) => Action::NeverAnswer,
            _ => Action::Answer,
        }
    });
    let mut client = kafka.client();
    for milliseconds in [200, 350] {
        let deadline = Deadline::after(Duration::from_millis(milliseconds));
        assert_eq!(
            offsets(&mut client, &["a"], deadline),
            [Err(KafkaError::NoAnswer(Some(BrokerId(1))))]
        );
    }
}

#[test]
fn a_silent_broker_is_gone_around() {
    // Broker 0 gets the first lookup, and broker 1 goes silent and then loses its group.
    let kafka = Scripted::new(&[("a", 1), ("b", 2)], |cluster, sent| {
        match (sent.broker, sent.api) {
            (0, _) => Action::NeverAnswer,
            (1, OffsetFetch) => {
                cluster.groups.insert("a".into(), 2);
                Action::NeverAnswer
            }
            _ => Action::Answer,
        }
    });
    assert_eq!(
        offsets(&mut kafka.client(), &["a", "b"], ample()),
        [Ok(OFFSET); 2]
    );
    assert_eq!(requests(&kafka, OffsetFetch), ["1: a", "2: b", "2: a"]);
}

#[test]
fn what_is_forbidden_or_too_long_is_not_asked_for_again() {
    let kafka = Scripted::new(
        &[],
        at_first(usize::MAX, FindCoordinator, || {
            Action::Refuse(GroupAuthorizationFailed)
        }),
    );
    let mut client = kafka.client();
    let expected = [
        Err(KafkaError::GroupDenied(Operation::Describe)),
        Err(KafkaError::GroupIdTooLong),
    ];
    for _ in 0..2 {
        assert_eq!(
            offsets(&mut client, &["a", &"x".repeat(32_768)], ample()),
            expected
        );
    }
    assert_eq!(requests(&kafka, FindCoordinator), ["0: a"]);
}

#[test]
fn list_offsets_is_retried_after_each_passing_error() {
    for error in [
        KafkaStorageError,
        ReplicaNotAvailable,
        RequestTimedOut,
        NotLeaderOrFollower,
    ] {
        let kafka = Scripted::new(&[], at_first(2, ListOffsets, move || Action::Refuse(error)));
        let mut client = kafka.client();
        let mut topics = client.topics(["t".into()].into(), ample());
        let ends = client.stable_ends(&mut topics, vec![tp("t", 0)], ample());
        assert_eq!(ends[&tp("t", 0)].map(|end| end.0), Ok(OFFSET), "{error:?}");
    }
}

#[test]
fn a_broker_that_cannot_list_leaves_a_gap() {
    let kafka = Scripted::new(&[("a", 0), ("b", 1)], |_, sent| {
        match (sent.api, sent.broker) {
            (ListGroups, 1) => Action::Refuse(UnknownServerError),
            _ => Action::Answer,
        }
    });
    let gap = ListingGap::Broker(BrokerId(1), KafkaError::Other(-1));
    assert_eq!(
        list(&mut kafka.client(), ample()),
        (vec!["a Empty".into()], vec![gap])
    );
}

#[test]
fn a_partition_without_a_leader_leaves_a_gap() {
    let kafka = Scripted::new(&[("a", 0)], healthy);
    kafka.cluster.borrow_mut().offsets_leaders = Some(vec![0, -1, 2]);
    assert_eq!(
        list(&mut kafka.client(), ample()).1,
        [ListingGap::NoCoordinator(Some(1))]
    );
    assert_eq!(
        kafka.sent(ListGroups).len(),
        3,
        "a probed listing needs no second one"
    );
}

#[test]
fn a_listing_during_a_handover_is_repeated() {
    let hand_over = |cluster: &mut Cluster, sent: &Sent| match sent.api {
        ListGroups if sent.earlier < 3 => {
            cluster.groups.insert("a".into(), 2);
            Action::List(Vec::new())
        }
        // This is the probe that follows the first listing.
        OffsetFetch if sent.earlier == 1 => Action::Refuse(NotCoordinator),
        _ => Action::Answer,
    };
    let kafka = Scripted::new(&[("a", 1)], hand_over);
    kafka.cluster.borrow_mut().offsets_leaders = Some(vec![1]);
    assert_eq!(
        list(&mut kafka.client(), ample()),
        (vec!["a Unknown".into()], vec![])
    );

    // With no offsets topic and no listed group to make probes from, a second listing shows the group.
    let kafka = Scripted::new(&[("a", 1)], hand_over);
    assert_eq!(
        list(&mut kafka.client(), ample()),
        (vec!["a Unknown".into()], vec![])
    );
}

#[test]
fn a_listing_before_its_coordinator_has_loaded_is_repeated() {
    let kafka = Scripted::new(&[("a", 0)], |_, sent| match sent.api {
        OffsetFetch if sent.earlier == 0 => Action::Refuse(NotCoordinator),
        ListGroups if sent.earlier < 3 => Action::List(Vec::new()),
        _ => Action::Answer,
    });
    kafka.cluster.borrow_mut().offsets_leaders = Some(vec![0]);
    assert_eq!(
        list(&mut kafka.client(), ample()),
        (vec!["a Unknown".into()], vec![])
    );
}

#[test]
fn a_user_with_a_prefix_waits_out_a_handover_of_any_length() {
    let started = Instant::now();
    let kafka = Scripted::new(&[("a", 0), ("b", 1)], move |_, sent| {
        let is_loaded = started.elapsed() > Duration::from_millis(400);
        match (sent.api, sent.broker) {
            (ListGroups, 0) if !is_loaded => Action::List(Vec::new()),
            (OffsetFetch, 0) if !is_loaded => Action::Refuse(NotCoordinator),
            _ => Action::Answer,
        }
    });
    assert_eq!(
        list(&mut kafka.client(), ample()),
        (vec!["a Unknown".into(), "b Empty".into()], vec![])
    );
    assert!(
        kafka
            .sent(OffsetFetch)
            .iter()
            .flat_map(|sent| &sent.groups)
            .all(|probe| probe.starts_with('b'))
    );
}

#[test]
fn a_user_who_may_not_probe_is_denied_once_and_lists_twice() {
    let denied = || Action::Refuse(GroupAuthorizationFailed);
    let kafka = Scripted::new(&[("a", 0)], at_first(usize::MAX, FindCoordinator, denied));
    let mut client = kafka.client();
    for _ in 0..2 {
        assert_eq!(list(&mut client, ample()), (vec!["a Empty".into()], vec![]));
    }
    assert_eq!(requests(&kafka, FindCoordinator), ["2: a-kcg-probe-0A"]);
    assert_eq!(kafka.sent(ListGroups).len(), 2 * 2 * 3);
}

#[test]
fn a_former_coordinators_listing_is_not_believed() {
    let kafka = Scripted::new(&[("a", 2)], |_, sent| match (sent.api, sent.broker) {
        (ListGroups, 1) => Action::List(vec!["a"]),
        _ => Action::Answer,
    });
    kafka.cluster.borrow_mut().offsets_leaders = Some(vec![2]);
    let mut client = kafka.client();
    let groups = client.list_groups(ample()).unwrap().groups;
    assert_eq!(
        groups.iter().map(|group| group.state).collect::<Vec<_>>(),
        [State::Unknown]
    );
    assert_eq!(offsets(&mut client, &["a"], ample()), [Ok(OFFSET)]);
    assert_eq!(requests(&kafka, OffsetFetch).last().unwrap(), "2: a");
}
