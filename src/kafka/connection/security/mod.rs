//! The parts of TLS and SASL that librdkafka's settings cannot express.

pub mod certificates;
#[cfg(feature = "kerberos")]
pub mod kerberos;
pub mod tokens;

#[cfg(not(feature = "kerberos"))]
pub mod kerberos {
    pub fn log_in(_: &crate::config::Kerberos) -> anyhow::Result<()> {
        anyhow::bail!(
            "this kcg was built without Kerberos (GSSAPI, the default sasl.mechanism); use a release \
             archive, or build with --features kerberos"
        )
    }
}
