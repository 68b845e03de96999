//! Secured clusters, reached with the settings files that operators have.

mod acls;
mod failures;
#[cfg(feature = "image-tests")]
mod image;
#[cfg(feature = "kerberos")]
mod kerberos;
mod msk;
mod passwords;
mod profiles;
mod refusals;
mod rig;
mod tls;
mod tokens;
