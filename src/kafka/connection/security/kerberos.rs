//! Gets or finds a Kerberos ticket before librdkafka asks for one.
//!
//! Left alone, the Kerberos library would take a keytab's first principal rather than the named one.

use std::ffi::{OsString, c_int, c_void};
use std::ptr::{null, null_mut};
use std::sync::{OnceLock, mpsc};
use std::time::Duration;
use std::{env, thread};

use anyhow::{Result, anyhow};

use crate::config::Kerberos;

/// GSSAPI's `gss_buffer_desc`.
#[repr(C)]
struct Buffer {
    length: usize,
    value: *mut c_void,
}

/// The Kerberos library would go on trying a silent KDC for half a minute.
const KDC_TIMEOUT: Duration = Duration::from_secs(10);

const GSS_C_INITIATE: c_int = 1;
const GSS_C_MECH_CODE: c_int = 2;
const GSS_C_INDEFINITE: u32 = u32::MAX;

// These are from the MIT library that the `kerberos` feature links.
unsafe extern "C" {
    static GSS_KRB5_NT_PRINCIPAL_NAME: *const c_void;
    static gss_mech_set_krb5: *const c_void;

    fn gss_import_name(
        minor: *mut u32,
        text: *const Buffer,
        kind: *const c_void,
        name: *mut *mut c_void,
    ) -> u32;
    fn gss_acquire_cred(
        minor: *mut u32,
        name: *mut c_void,
        seconds: u32,
        mechanisms: *const c_void,
        usage: c_int,
        credential: *mut *mut c_void,
        actual_mechanisms: *mut *mut c_void,
        actual_seconds: *mut u32,
    ) -> u32;
    fn gss_display_status(
        minor: *mut u32,
        status: u32,
        kind: c_int,
        mechanism: *const c_void,
        more: *mut u32,
        text: *mut Buffer,
    ) -> u32;
    fn gss_release_name(minor: *mut u32, name: *mut *mut c_void) -> u32;
    fn gss_release_cred(minor: *mut u32, credential: *mut *mut c_void) -> u32;
    fn gss_release_buffer(minor: *mut u32, buffer: *mut Buffer) -> u32;
}

/// Call this before creating any librdkafka client. Only the first call does anything.
pub fn log_in(login: &Kerberos) -> Result<()> {
    static OUTCOME: OnceLock<Result<(), String>> = OnceLock::new();
    let outcome = OUTCOME.get_or_init(|| {
        for (name, value) in environment(login) {
            // SAFETY: no handle exists yet, so no thread runs C code that could read the
            // environment, and Rust's own readers share a lock with `set_var`.
            unsafe { env::set_var(name, value) };
        }
        let (sender, receiver) = mpsc::channel();
        let principal = login.principal.clone();
        thread::spawn(move || sender.send(acquire(principal.as_deref())));
        receiver
            .recv_timeout(KDC_TIMEOUT)
            .unwrap_or_else(|_| Err("the KDC did not answer in time".into()))
    });
    let hint = match login.keytab {
        Some(_) => "check the keytab, the principal and krb5.conf",
        None => "run kinit, or name a keytab",
    };
    outcome
        .clone()
        .map_err(|cause| anyhow!("cannot log in with Kerberos: {cause}; {hint}"))
}

/// The Kerberos library takes these settings only from environment variables.
fn environment(login: &Kerberos) -> impl Iterator<Item = (&'static str, OsString)> {
    // With a keytab, tickets stay in memory and the user's own are untouched.
    let cache = match login.keytab {
        Some(_) => Some("MEMORY:kcg".into()),
        None => login.ticket_cache.clone(),
    };
    let variables = [
        ("KRB5_CONFIG", login.configuration.clone()),
        ("KRB5_CLIENT_KTNAME", login.keytab.clone()),
        ("KRB5CCNAME", cache),
    ];
    variables
        .into_iter()
        .filter_map(|(name, path)| Some((name, path?.into())))
}

/// Leaves a ticket for `principal` in the default cache.
fn acquire(principal: Option<&str>) -> Result<(), String> {
    let mut name = null_mut();
    let mut credential = null_mut();
    let mut code = 0;
    let mut seconds_left = 0;
    // SAFETY: every pointer is to a local or to `principal`, which the library only reads. It
    // leaves outputs null on failure, and releasing null is allowed.
    unsafe {
        let mut status = 0;
        if let Some(principal) = principal {
            let text = Buffer {
                length: principal.len(),
                value: principal.as_ptr().cast_mut().cast(),
            };
            status = gss_import_name(&mut code, &text, GSS_KRB5_NT_PRINCIPAL_NAME, &mut name);
        }
        if status == 0 {
            // Asking how long it lasts makes the library find a ticket now, not at first use.
            status = gss_acquire_cred(
                &mut code,
                name,
                GSS_C_INDEFINITE,
                gss_mech_set_krb5,
                GSS_C_INITIATE,
                &mut credential,
                null_mut(),
                &mut seconds_left,
            );
        }
        let outcome = if status == 0 {
            Ok(())
        } else {
            Err(describe(code))
        };
        gss_release_cred(&mut 0, &mut credential);
        gss_release_name(&mut 0, &mut name);
        outcome
    }
}

/// The library's text for a failure on this thread.
fn describe(code: u32) -> String {
    let mut text = Buffer {
        length: 0,
        value: null_mut(),
    };
    // SAFETY: on success `text` holds `length` bytes, which are copied before they are released.
    unsafe {
        if gss_display_status(&mut 0, code, GSS_C_MECH_CODE, null(), &mut 0, &mut text) != 0 {
            return format!("error {code}");
        }
        let copy =
            String::from_utf8_lossy(std::slice::from_raw_parts(text.value.cast(), text.length))
                .into_owned();
        gss_release_buffer(&mut 0, &mut text);
        copy
    }
}
