//! Makes OpenSSL trust what Java trusts, and says why a broker's certificate was refused, where
//! librdkafka gives the same message for every reason.

use std::ffi::{c_char, c_int, c_ulong, c_void};
use std::sync::Once;

use openssl::x509::verify::X509VerifyFlags;
use openssl::x509::{X509, X509NameRef, X509VerifyResult};
use rdkafka::bindings::{rd_kafka_conf_set_ssl_cert_verify_cb, rd_kafka_t};
use rdkafka::config::NativeClientConfig;

use crate::kafka::connection::cause::Cause;

// These are OpenSSL's X509_V_OK and X509_V_ERR_* codes, from x509_vfy.h.
const OK: c_int = 0;
const NOT_YET_VALID: c_int = 9;
const EXPIRED: c_int = 10;
const UNTRUSTED: [c_int; 5] = [2, 18, 19, 20, 21];
const WRONG_NAME: [c_int; 2] = [62, 64];

// These are from OpenSSL. The openssl crate has no binding for its table of parameters.
unsafe extern "C" {
    fn X509_VERIFY_PARAM_new() -> *mut c_void;
    fn X509_VERIFY_PARAM_lookup(name: *const c_char) -> *const c_void;
    fn X509_VERIFY_PARAM_set1(to: *mut c_void, from: *const c_void) -> c_int;
    fn X509_VERIFY_PARAM_set1_name(parameters: *mut c_void, name: *const c_char) -> c_int;
    fn X509_VERIFY_PARAM_set_flags(parameters: *mut c_void, flags: c_ulong) -> c_int;
    fn X509_VERIFY_PARAM_add0_table(parameters: *mut c_void) -> c_int;
}

/// Makes every certificate in a trust store a trust anchor, as it is in Java, even an intermediate
/// CA or the server's own. OpenSSL otherwise wants the chain to end in a self-signed root.
/// Signatures, dates and host names are still checked.
///
/// Neither librdkafka nor ureq exposes `X509_V_FLAG_PARTIAL_CHAIN`, so it is added to OpenSSL's
/// defaults for the whole process. Call this before the first TLS handshake.
pub fn allow_partial_chains() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let name = c"default".as_ptr();
        // SAFETY: no handshake has started, so no other thread reads OpenSSL's table, which takes
        // ownership of the new entry. A lookup sorts the table if it is unsorted, so the last call
        // leaves later lookups nothing to write.
        unsafe {
            let parameters = X509_VERIFY_PARAM_new();
            let is_added = !parameters.is_null()
                && X509_VERIFY_PARAM_set1(parameters, X509_VERIFY_PARAM_lookup(name)) == 1
                && X509_VERIFY_PARAM_set1_name(parameters, name) == 1
                && X509_VERIFY_PARAM_set_flags(parameters, X509VerifyFlags::PARTIAL_CHAIN.bits())
                    == 1
                && X509_VERIFY_PARAM_add0_table(parameters) == 1;
            assert!(is_added, "OpenSSL is out of memory");
            X509_VERIFY_PARAM_lookup(name);
        }
    });
}

/// Makes librdkafka log the reason for each refusal, for [`cause_in`] to find.
pub fn explain_refusals(config: &NativeClientConfig) {
    allow_partial_chains();
    // SAFETY: `config` is live, and the callback keeps no state.
    unsafe { rd_kafka_conf_set_ssl_cert_verify_cb(config.ptr(), Some(verify_callback)) };
}

/// The cause in a log line, if the line is about a refused certificate.
pub fn cause_in(log: &str) -> Option<Cause> {
    let (finding, hint) = log
        .split_once(") verification callback failed: ")?
        .1
        .rsplit_once("; ")?;
    Some(Cause::refusal(finding, hint))
}

/// librdkafka calls this for each certificate of the chain and each error that OpenSSL finds.
/// Returning zero refuses the certificate.
unsafe extern "C" fn verify_callback(
    _handle: *mut rd_kafka_t,
    _broker_name: *const c_char,
    _broker_id: i32,
    error: *mut c_int,
    _depth: c_int,
    der: *const c_char,
    der_length: usize,
    reason: *mut c_char,
    reason_capacity: usize,
    _opaque: *mut c_void,
) -> c_int {
    // SAFETY: librdkafka passes a pointer to OpenSSL's code that is valid during the call.
    let error = unsafe { *error };
    if error == OK {
        return 1;
    }
    // SAFETY: librdkafka passes a certificate of this length that is valid during the call.
    let der = unsafe { std::slice::from_raw_parts(der.cast::<u8>(), der_length) };
    // SAFETY: librdkafka passes a buffer of this length that only this call uses.
    let reason = unsafe { std::slice::from_raw_parts_mut(reason.cast::<u8>(), reason_capacity) };
    let text = match X509::from_der(der) {
        Ok(certificate) => explain(error, &certificate),
        Err(_) => "its certificate is unreadable".into(),
    };
    let length = text.floor_char_boundary(reason_capacity - 1);
    reason[..length].copy_from_slice(&text.as_bytes()[..length]);
    reason[length] = 0;
    0
}

/// Returns a finding and a hint, joined by the semicolon at which [`cause_in`] splits them again.
fn explain(error: c_int, certificate: &X509) -> String {
    let subject = name(certificate.subject_name());
    match error {
        EXPIRED => format!(
            "its certificate has expired ({subject}, on {}); have it renewed, or check this machine's clock",
            certificate.not_after()
        ),
        NOT_YET_VALID => format!(
            "its certificate ({subject}) is not valid before {}; check this machine's clock",
            certificate.not_before()
        ),
        _ if UNTRUSTED.contains(&error) => format!(
            "its certificate is not trusted (issued by {}); add that authority to ssl.truststore.location",
            name(certificate.issuer_name())
        ),
        _ if WRONG_NAME.contains(&error) => {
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
            let error = unsafe { X509VerifyResult::from_raw(error) };
            format!(
                "its certificate ({subject}) was refused ({error}); have the broker's operator check it"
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
