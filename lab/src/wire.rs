//! Single requests on Kafka's wire protocol, independent of librdkafka.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use bytes::Bytes;
use kafka_protocol::messages::metadata_request::MetadataRequestTopic;
use kafka_protocol::messages::{MetadataRequest, MetadataResponse, RequestHeader, ResponseHeader};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, Request, StrBytes};

use crate::Kafka;

pub(crate) fn text<T: From<StrBytes>>(text: &str) -> T {
    StrBytes::from_string(text.to_owned()).into()
}

pub(crate) fn encode<R: Request>(request: &R, version: i16) -> Vec<u8> {
    let mut frame = Vec::new();
    RequestHeader::default()
        .with_request_api_key(R::KEY)
        .with_request_api_version(version)
        .with_client_id(Some(text("lab")))
        .encode(&mut frame, R::header_version(version))
        .unwrap();
    request.encode(&mut frame, version).unwrap();
    frame
}

pub(crate) fn exchange<R: Request>(
    address: &str,
    frame: &[u8],
    version: i16,
) -> io::Result<R::Response> {
    let mut stream = TcpStream::connect(address)?;
    stream.set_read_timeout(Some(Duration::from_secs(60)))?;
    stream.write_all(&[&(frame.len() as u32).to_be_bytes(), frame].concat())?;
    let mut length = [0; 4];
    stream.read_exact(&mut length)?;
    let mut reply = vec![0; u32::from_be_bytes(length) as usize];
    stream.read_exact(&mut reply)?;
    let mut reply = Bytes::from(reply);
    ResponseHeader::decode(&mut reply, R::Response::header_version(version)).unwrap();
    Ok(R::Response::decode(&mut reply, version).unwrap())
}

impl Kafka {
    pub(crate) fn ask<R: Request>(&self, broker: usize, request: &R, version: i16) -> R::Response {
        exchange::<R>(
            self.broker_address(broker),
            &encode(request, version),
            version,
        )
        .unwrap()
    }

    /// Of one topic, or of all. It never creates a topic.
    pub(crate) fn metadata(&self, topic: Option<&str>) -> Option<MetadataResponse> {
        let named = |topic| vec![MetadataRequestTopic::default().with_name(Some(text(topic)))];
        let request = MetadataRequest::default()
            .with_topics(topic.map(named))
            .with_allow_auto_topic_creation(false);
        exchange::<MetadataRequest>(self.bootstrap(), &encode(&request, 8), 8).ok()
    }

    /// The brokers that are not fenced.
    pub fn live_brokers(&self) -> Vec<usize> {
        let brokers = self
            .metadata(Some("none"))
            .into_iter()
            .flat_map(|metadata| metadata.brokers);
        brokers.map(|broker| broker.node_id.0 as usize).collect()
    }
}
