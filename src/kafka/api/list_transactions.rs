//! ListTransactions: the transactional ids of producers, from the broker that coordinates each.

use std::collections::BTreeMap;

use kafka_protocol::messages::{ListTransactionsRequest, ListTransactionsResponse};
use kafka_protocol::protocol::VersionRange;

use super::error_codes::Acls;
use super::{Api, Results, Target, versions};
use crate::model::cluster::names::BrokerId;
use crate::model::cluster::transactions::ProducerId;

/// There must be at least one producer, because an empty filter lists every transaction.
pub struct ListTransactions(pub Vec<ProducerId>);

impl Api for ListTransactions {
    type Item = BrokerId;
    /// The broker leaves out, without an error, the ids that the user may not describe.
    type Output = BTreeMap<ProducerId, String>;
    type Request = ListTransactionsRequest;
    const VERSIONS: VersionRange = versions(0, 0);

    fn target(broker: &BrokerId) -> Target<'_> {
        Target::Broker(*broker)
    }

    fn batch_limit(_: i16) -> usize {
        1
    }

    fn request(&self, _: &[&BrokerId], _: i16) -> ListTransactionsRequest {
        let producers = self.0.iter().map(|producer| producer.0.into());
        ListTransactionsRequest::default().with_producer_id_filters(producers.collect())
    }

    fn results(
        &self,
        _: &[&BrokerId],
        response: ListTransactionsResponse,
        _: i16,
    ) -> Results<Self::Output> {
        Acls::DESCRIBE.check(response.error_code)?;
        let ids = response.transaction_states.iter().map(|transaction| {
            (
                ProducerId(transaction.producer_id.0),
                transaction.transactional_id.to_string(),
            )
        });
        Ok(vec![Ok(ids.collect())])
    }
}
