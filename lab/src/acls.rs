//! Who may use which groups and topics.

use kafka_protocol::messages::create_acls_request::AclCreation;
use kafka_protocol::messages::{CreateAclsRequest, DescribeAclsRequest};

use crate::wire::text;
use crate::{Advertised, Kafka, Listener, wait_until};

// These are the codes of Kafka's ResourceType, PatternType, AclOperation and AclPermissionType.
const ANY: i8 = 1;
const TOPIC: i8 = 2;
const GROUP: i8 = 3;
const CLUSTER: i8 = 4;
const TRANSACTIONAL_ID: i8 = 5;
const LITERAL: i8 = 3;
const PREFIXED: i8 = 4;
const ALL: i8 = 2;
const READ: i8 = 3;
const DESCRIBE: i8 = 8;
const DESCRIBE_CONFIGS: i8 = 10;
const DENY: i8 = 2;
const ALLOW: i8 = 3;

/// What an ACL takes away from every user.
#[derive(Clone, Copy)]
pub enum Denied {
    TopicRead,
    TopicAll,
    GroupRead,
    GroupAll,
}

impl Listener {
    /// The production user logs in here. broker.properties has the password.
    pub const PRODUCTION: Self = Self {
        name: "PRODUCTION",
        security_protocol: "SASL_PLAINTEXT",
        advertised: Advertised::Host("127.0.0.1"),
    };
}

fn allow(principal: &str, operation: i8, resource_type: i8, name: &str) -> AclCreation {
    AclCreation::default()
        .with_resource_type(resource_type)
        .with_resource_name(text(name))
        .with_resource_pattern_type(LITERAL)
        .with_principal(text(principal))
        .with_host(text("*"))
        .with_operation(operation)
        .with_permission_type(ALLOW)
}

impl Kafka {
    pub fn deny(&self, denied: Denied, name: &str) {
        let (resource_type, operation) = match denied {
            Denied::TopicRead => (TOPIC, READ),
            Denied::TopicAll => (TOPIC, ALL),
            Denied::GroupRead => (GROUP, READ),
            Denied::GroupAll => (GROUP, ALL),
        };
        // The first ACL on a resource ends the default of allowing everything.
        self.create_acls(vec![
            allow("User:*", ALL, resource_type, name),
            allow("User:*", operation, resource_type, name).with_permission_type(DENY),
        ]);
    }

    /// Gives the user of [`Listener::PRODUCTION`] what an application team usually has: Describe and
    /// Read on the groups and topics with these prefixes, and nothing else.
    pub fn add_production_user(&self, prefixes: &[&str]) {
        // With an ACL on every resource, nothing is allowed by default any more.
        let everything = [
            (CLUSTER, "kafka-cluster"),
            (TOPIC, "*"),
            (GROUP, "*"),
            (TRANSACTIONAL_ID, "*"),
        ];
        let mut acls = Vec::from(
            everything
                .map(|(resource_type, name)| allow("User:ANONYMOUS", ALL, resource_type, name)),
        );
        for prefix in prefixes {
            for resource_type in [TOPIC, GROUP] {
                for operation in [DESCRIBE, READ] {
                    acls.push(
                        allow("User:app", operation, resource_type, prefix)
                            .with_resource_pattern_type(PREFIXED),
                    );
                }
            }
        }
        self.create_acls(acls);
    }

    pub fn let_production_user_describe_configs(&self, topic: &str) {
        self.create_acls(vec![allow("User:app", DESCRIBE_CONFIGS, TOPIC, topic)]);
    }

    /// The client properties with which the production user connects.
    pub fn production_properties(&self) -> String {
        let address = self.address(Listener::PRODUCTION.name);
        format!(
            "bootstrap.servers={address}\nsecurity.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\n\
             sasl.username=app\nsasl.password=app-hunter2\n"
        )
    }

    /// Counts the denials of the production user that the brokers' authorizers have logged.
    pub fn production_denials(&self) -> usize {
        self.logs()
            .matches("Principal = User:app is Denied")
            .count()
    }

    /// Returns once every broker has the last of these ACLs, and so the others too.
    fn create_acls(&self, acls: Vec<AclCreation>) {
        let last = acls.last().unwrap();
        let like_the_last = DescribeAclsRequest::default()
            .with_resource_type_filter(last.resource_type)
            .with_resource_name_filter(Some(last.resource_name.clone()))
            .with_pattern_type_filter(ANY)
            .with_principal_filter(Some(last.principal.clone()))
            .with_host_filter(None)
            .with_operation(last.operation)
            .with_permission_type(last.permission_type);
        let created = self.ask(0, &CreateAclsRequest::default().with_creations(acls), 1);
        assert!(
            created.results.iter().all(|result| result.error_code == 0),
            "{created:?}"
        );
        for broker in self.live_brokers() {
            wait_until("an ACL to apply", || {
                !self.ask(broker, &like_the_last, 1).resources.is_empty()
            });
        }
    }
}
