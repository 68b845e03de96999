use proptest::collection::{btree_map, vec};
use proptest::option;
use proptest::prelude::*;

use super::*;
use crate::model::cluster::logs::TopicId;
use crate::model::group::GroupType;
use crate::model::testing::{ago, cluster, seeded, tp};

const FORMAT_1: &str = include_str!("../../../../tests/kcg/fixtures/backup-format-1.json");

fn written(backup: &Backup) -> String {
    serde_json::to_string(&encode(backup)).unwrap()
}

#[test]
fn format_1_is_written_as_its_fixture_is() {
    let backup = decode(FORMAT_1.as_bytes()).unwrap();
    assert_eq!(written(&backup), FORMAT_1.trim_end());

    let saved = &backup.groups[&"worker".into()].offsets[&tp("orders", 0)];
    let commit = CommittedOffset {
        offset: Offset(90),
        metadata: "caf\u{e9}".into(),
        leader_epoch: Some(3),
    };
    assert_eq!(saved.commit, commit);
    let time = saved.anchor.fingerprint().unwrap().time;
    assert_eq!(time.to_string(), "2027-01-15T08:00:00.123Z");
    assert!(!backup.is_complete());
}

#[test]
fn a_file_that_was_saved_again_reads_the_same() {
    let value: serde_json::Value = serde_json::from_str(FORMAT_1).unwrap();
    let indented = format!("\n{value:#}\n\n").replace('\n', "\r\n");
    let utf16 = format!("\u{feff}{indented}");
    for bytes in [
        indented.clone().into_bytes(),
        format!("\u{feff}{FORMAT_1}").into_bytes(),
        utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        utf16.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ] {
        assert_eq!(decode(&bytes), decode(FORMAT_1.as_bytes()));
    }
}

#[test]
fn a_file_that_could_be_misread_is_refused_with_its_cause() {
    for (whole, changed, cause) in [
        (r#""version":1"#, r#""version":2"#, "format 2"),
        (r#""version":1,"#, "", "no version"),
        (r#""format":"kcg-backup","#, "", "JSON, but not a backup"),
        (r#""classic""#, r#""future""#, "type 'future'"),
        (r#""leader_epoch":3,"#, "", "missing field `leader_epoch`"),
        (r#""leader_epoch":3"#, r#""leader_epoch":-3"#, "negative"),
        (r#""offset":90"#, r#""offset":"90""#, "invalid type"),
        (r#""offset":90"#, r#""offset":9,"offset":90"#, "duplicate"),
        (
            r#""offset":200"#,
            r#""offset":-200"#,
            "orders:1 of 'worker'",
        ),
        (r#""partition":1"#, r#""partition":0"#, "twice"),
        (r#""partition":1"#, r#""partition":-1"#, "negative"),
        (r#""group":"report""#, r#""group":"worker""#, "twice"),
        (r#""topic":"orders""#, r#""topic":"a b""#, "not a topic"),
        (r#""kind":"next""#, r#""kind":"nxet""#, "unknown variant"),
        (r#""hash":"0"#, r#""hash":""#, "not a hash"),
        (r#""timestamp":"#, r#""timestamp":-"#, "timestamp"),
        ("AAAAAAAAAAAAAAAAAAAAAg", "AAAA", "not a topic id"),
        ("\n", FORMAT_1, "trailing characters"),
        (FORMAT_1, " \n", "is empty"),
        (FORMAT_1, "orders,0,90\n", "--from-file"),
    ] {
        let text = FORMAT_1.replacen(whole, changed, 1);
        let error = decode(text.as_bytes()).unwrap_err().about("f").to_string();
        assert!(error.contains(cause), "{whole}: {error}");
    }
    let latin_1: Vec<_> = FORMAT_1.chars().map(|c| c as u8).collect();
    let damaged = FormatError::Damaged("it is not valid UTF-8".into());
    assert_eq!(decode(&latin_1), Err(damaged));
}

#[test]
fn a_file_that_is_cut_anywhere_is_called_truncated() {
    let bytes = FORMAT_1.trim_end().as_bytes();
    for length in 1..bytes.len() {
        assert_eq!(decode(&bytes[..length]), Err(FormatError::Truncated));
    }
}

fn any_saved_offset() -> impl Strategy<Value = SavedOffset> {
    let record = (0..4_000_000_000_000_i64, "[0-9a-f]{32}")
        .prop_map(|(time, hash)| fingerprint(time, &hash).unwrap())
        .boxed();
    let anchor = prop_oneof![
        record.clone().prop_map(Anchor::Next),
        record.clone().prop_map(Anchor::First),
        record.prop_map(Anchor::Last),
        Just(Anchor::LogStart),
        Just(Anchor::None),
        "(?s).{0,4}".prop_map(Anchor::Unreadable),
    ];
    (0..=i64::MAX, "(?s).{0,4}", option::of(0..=i32::MAX), anchor).prop_map(
        |(offset, metadata, leader_epoch, anchor)| SavedOffset {
            commit: CommittedOffset {
                offset: Offset(offset),
                metadata: metadata.into(),
                leader_epoch,
            },
            anchor,
        },
    )
}

fn any_backup() -> impl Strategy<Value = Backup> {
    let partition = ("[ab]", 0..3).prop_map(|(topic, number)| tp(&topic, number));
    let group = (
        option::of(Just(GroupType::Consumer)),
        btree_map(partition, any_saved_offset(), 0..3),
    )
        .prop_map(|(group_type, offsets)| SavedGroup {
            group_type,
            offsets,
        });
    let name = "(?s).{0,4}".prop_map(|name| name.as_str().into());
    btree_map(name, group, 0..3).prop_map(|groups| Backup {
        time: ago(0),
        cluster: cluster(),
        topic_ids: BTreeMap::from([("a".into(), TopicId::new([7; 16]).unwrap())]),
        groups,
        omissions: Vec::new(),
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_backup_reads_back_as_it_was(backup in any_backup()) {
        prop_assert_eq!(decode(written(&backup).as_bytes()), Ok(backup));
    }

    #[test]
    fn damage_is_refused_or_leaves_a_backup_that_can_be_written_again(
        start in 0..FORMAT_1.len(),
        lost in 0..12_usize,
        noise in vec(prop_oneof![any::<u8>(), b'0'..=b'9', Just(b'-'), Just(b'"')], 0..4),
    ) {
        let mut bytes = FORMAT_1.as_bytes().to_vec();
        bytes.splice(start..(start + lost).min(bytes.len()), noise);
        if let Ok(backup) = decode(&bytes) {
            prop_assert_eq!(decode(written(&backup).as_bytes()), Ok(backup));
        }
    }
}
