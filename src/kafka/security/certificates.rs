//! Says why a broker's certificate was refused. librdkafka has one sentence for every reason.

use std::ffi::{c_char, c_int, c_void};

use openssl::x509::{X509, X509NameRef, X509VerifyResult};
use rdkafka::bindings::{rd_kafka_conf_set_ssl_cert_verify_cb, rd_kafka_t};
use rdkafka::config::NativeClientConfig;

use crate::kafka::cause::Cause;

// OpenSSL's X509_V_* codes.
const OK: c_int = 0;
const TRUSTED_BUT_NOT_A_ROOT: c_int = 2;
const NOT_YET_VALID: c_int = 9;
const EXPIRED: c_int = 10;
const UNTRUSTED: [c_int; 4] = [18, 19, 20, 21];
const WRONG_NAME: [c_int; 2] = [62, 64];

/// Makes librdkafka log the reason for each refusal, for [`cause_in`] to find.
pub fn explain_refusals(config: &NativeClientConfig) {
    // SAFETY: `config` is live, and the callback keeps no state.
    unsafe { rd_kafka_conf_set_ssl_cert_verify_cb(config.ptr(), Some(judge)) };
}

/// The cause in a log line, if the line is about a refused certificate.
pub fn cause_in(log: &str) -> Option<Cause> {
    let (finding, next_step) = log
        .split_once(") verification callback failed: ")?
        .1
        .rsplit_once("; ")?;
    Some(Cause::refusal(finding, next_step))
}

/// Called for each certificate of the chain and each fault that OpenSSL finds. Zero refuses.
unsafe extern "C" fn judge(
    _handle: *mut rd_kafka_t,
    _broker_name: *const c_char,
    _broker_id: i32,
    fault: *mut c_int,
    _depth: c_int,
    der: *const c_char,
    der_length: usize,
    reason: *mut c_char,
    reason_capacity: usize,
    _opaque: *mut c_void,
) -> c_int {
    // SAFETY: librdkafka passes a code, a certificate and a text buffer, valid for these lengths
    // and ours alone until we return.
    let (fault, der, reason) = unsafe {
        (
            &mut *fault,
            std::slice::from_raw_parts(der.cast::<u8>(), der_length),
            std::slice::from_raw_parts_mut(reason.cast::<u8>(), reason_capacity),
        )
    };
    // Java takes any authority in the trust store as an anchor, where OpenSSL wants its root too.
    // Signatures, dates and names are still checked after this fault is waived.
    if *fault == TRUSTED_BUT_NOT_A_ROOT {
        *fault = OK;
    }
    if *fault == OK {
        return 1;
    }
    let text = X509::from_der(der).map_or("its certificate is unreadable".into(), |read| {
        explain(*fault, &read)
    });
    let length = text.floor_char_boundary(reason_capacity - 1);
    reason[..length].copy_from_slice(&text.as_bytes()[..length]);
    reason[length] = 0;
    0
}

/// The finding, a semicolon and the next step.
fn explain(fault: c_int, certificate: &X509) -> String {
    let subject = name(certificate.subject_name());
    match fault {
        EXPIRED => format!(
            "its certificate has expired ({subject}, on {}); have it renewed, or check this machine's clock",
            certificate.not_after()
        ),
        NOT_YET_VALID => format!(
            "its certificate ({subject}) is not valid before {}; check this machine's clock",
            certificate.not_before()
        ),
        _ if UNTRUSTED.contains(&fault) => format!(
            "its certificate is not trusted (issued by {}); add that authority to ssl.truststore.location",
            name(certificate.issuer_name())
        ),
        _ if WRONG_NAME.contains(&fault) => {
            let names = certificate.subject_alt_names().into_iter().flatten();
            let names: Vec<String> = names
                .filter_map(|name| name.dnsname().map(str::to_owned))
                .take(4)
                .collect();
            format!(
                "its certificate is not for this host name but for {}; connect by that name, or leave \
                 ssl.endpoint.identification.algorithm empty to skip the check",
                if names.is_empty() {
                    subject
                } else {
                    names.join(", ")
                }
            )
        }
        _ => {
            // SAFETY: the code came from OpenSSL, which has a static text for each of its own.
            let fault = unsafe { X509VerifyResult::from_raw(fault) };
            format!(
                "its certificate ({subject}) was refused ({fault}); have the broker's operator check it"
            )
        }
    }
}

fn name(name: &X509NameRef) -> String {
    let parts = name.entries().filter_map(|entry| {
        Some(format!(
            "{}={}",
            entry.object().nid().short_name().ok()?,
            entry.data().to_string().ok()?
        ))
    });
    parts.collect::<Vec<_>>().join(",")
}
