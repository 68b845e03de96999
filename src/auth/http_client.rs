//! HTTP requests for tokens and credentials: which servers are trusted, and which proxy is used.

use std::env;
use std::time::Duration;

use anyhow::{Context, Result};
use http::uri::Scheme;
use http::{Request, Response, Uri};
use openssl::x509::X509;
use ureq::tls::{Certificate, RootCerts, TlsConfig, TlsProvider};
use ureq::{Agent, Proxy, ProxyProtocol};

#[derive(Clone, Debug)]
pub struct HttpClient {
    /// When this is empty, the system's certificates are trusted.
    pub trusted: Vec<X509>,
    pub timeout: Duration,
    pub may_use_proxy: bool,
}

struct EnvironmentProxy {
    variable: &'static str,
    proxy: Proxy,
}

impl HttpClient {
    /// Returns the response whatever its status. Redirects are not followed, because they would
    /// carry credentials to another server.
    pub fn send(&self, request: Request<Vec<u8>>) -> Result<Response<Vec<u8>>> {
        let proxy = if self.may_use_proxy {
            proxy_for(request.uri())?
        } else {
            None
        };
        let agent: Agent = Agent::config_builder()
            .tls_config(self.tls_config()?)
            .proxy(proxy.as_ref().map(|chosen| chosen.proxy.clone()))
            .timeout_global(Some(self.timeout))
            .max_redirects(0)
            .http_status_as_error(false)
            .build()
            .into();
        let response = match proxy {
            Some(EnvironmentProxy { variable, .. }) => agent
                .run(request)
                .with_context(|| format!("through the proxy in {variable}"))?,
            None => agent.run(request)?,
        };
        let (head, mut body) = response.into_parts();
        Ok(Response::from_parts(head, body.read_to_vec()?))
    }

    fn tls_config(&self) -> Result<TlsConfig> {
        let mut certificates = Vec::new();
        for certificate in &self.trusted {
            certificates.push(Certificate::from_der(&certificate.to_der()?).to_owned());
        }
        let roots = if certificates.is_empty() {
            RootCerts::PlatformVerifier
        } else {
            RootCerts::new_with_certs(&certificates)
        };
        Ok(TlsConfig::builder()
            .provider(TlsProvider::NativeTls)
            .root_certs(roots)
            .build())
    }
}

/// The proxy that the environment names for this URL's scheme. Left to itself, ureq would send
/// every request to the first proxy that it finds, whatever scheme that proxy was set for.
fn proxy_for(url: &Uri) -> Result<Option<EnvironmentProxy>> {
    let variables = if url.scheme() == Some(&Scheme::HTTPS) {
        ["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"]
    } else {
        ["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"]
    };
    // ureq reads NO_PROXY only into a proxy that it has taken from the environment itself.
    if Proxy::try_from_env().is_some_and(|any| any.is_no_proxy(url)) {
        return Ok(None);
    }
    for variable in variables {
        let value = env::var(variable).unwrap_or_default();
        if value.is_empty() {
            continue;
        }
        // The value is not quoted, because it may hold a password.
        let proxy = Proxy::new(&value)
            .with_context(|| format!("{variable} is not a URL such as http://proxy:3128"))?;
        // ureq is built without SOCKS, and would panic if it were given such a proxy.
        if matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https) {
            return Ok(Some(EnvironmentProxy { variable, proxy }));
        }
    }
    Ok(None)
}
