//! OAUTHBEARER and the vendors' logins that are built on it.

use std::os::unix::fs::PermissionsExt;

use super::rig::issuer::{CLIENT_SECRET, Issuer, SECRET_WITH_PLUS, token};
use super::rig::pki::STORE_PASSWORD;
use super::rig::web::Proxy;
use super::rig::{Client, OAUTH_MODULE, files, kafka};

const OAUTH: &str =
    "security.protocol=SASL_SSL\nssl.truststore.location=trust.jks\nsasl.mechanism=OAUTHBEARER\n";
const HANDLER: &str = "sasl.login.callback.handler.class";

fn oidc(issuer: &Issuer, options: &str) -> String {
    format!(
        r#"{OAUTH}{HANDLER}=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginCallbackHandler
sasl.oauthbearer.token.endpoint.url={}
sasl.jaas.config={OAUTH_MODULE} clientId="alice" clientSecret="{CLIENT_SECRET}" {options};
"#,
        issuer.url
    )
}

fn with_command(command: &str) -> Client {
    Client::of(
        "SASLTLS",
        format!("{OAUTH}sasl.oauthbearer.token.command={command}"),
    )
}

#[test]
fn oidc_client_credentials_in_jaas() {
    let issuer = Issuer::start(600, None);
    let settings = oidc(
        &issuer,
        r#"scope="kafka%20ops" extension_logicalCluster="lkc-1""#,
    );
    let allowed = format!(
        "-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls={}",
        issuer.url
    );
    let client = Client::of("SASLTLS", &settings).env("KAFKA_OPTS", &allowed);
    client.logs_in().as_java_does();
    // The second request is Java's.
    assert_eq!(
        issuer.granted()[..2],
        ["grant_type=client_credentials&scope=kafka%20ops"; 2]
    );

    Client::of(
        "SASLTLS",
        settings.replace(
            "oauthbearer.OAuthBearerLoginC",
            "oauthbearer.secured.OAuthBearerLoginC",
        ),
    )
    .logs_in();
    assert_eq!(
        client.run(&["-X", "debug=all", "describe", "vault"]).code,
        Some(0)
    );
}

#[test]
fn extensions_are_handed_to_the_client_library() {
    // OAUTHBEARER reserves this name, so only a client that sends extensions can object.
    let settings = oidc(&Issuer::start(600, None), r#"extension_auth="hunter2""#);
    Client::of("SASLTLS", settings).fails_with(&["extension"]);
}

#[test]
fn oidc_in_librdkafkas_keys_with_a_private_authority() {
    let issuer = Issuer::start(600, Some(&files().localhost));
    let settings = format!(
        "{OAUTH}sasl.oauthbearer.method=oidc
sasl.oauthbearer.client.id=alice
sasl.oauthbearer.client.secret={CLIENT_SECRET}
sasl.oauthbearer.extensions=logicalCluster=lkc-1, identityPoolId=pool-2
sasl.oauthbearer.token.endpoint.url={}
",
        issuer.url
    );
    Client::of("SASLTLS", &settings).fails_with(&["token endpoint on localhost", "not trusted"]);
    assert_eq!(issuer.granted().len(), 0);
    Client::of("SASLTLS", settings + "https.ca.location=ca.pem").logs_in();
}

#[test]
fn strimzis_handler_and_options() {
    let issuer = Issuer::start(600, Some(&files().localhost));
    let settings = format!(
        r#"{OAUTH}{HANDLER}=io.strimzi.kafka.oauth.client.JaasClientOauthLoginCallbackHandler
sasl.jaas.config={OAUTH_MODULE} oauth.client.id="alice" oauth.client.secret="{SECRET_WITH_PLUS}" oauth.scope="a b" \
  oauth.token.endpoint.uri="{}" oauth.audience="kafka" oauth.username.claim="preferred_username" \
  oauth.ssl.truststore.location="trust.jks" oauth.ssl.truststore.type="JKS";"#,
        issuer.url
    );
    Client::of("SASLTLS", settings).logs_in();
    assert_eq!(
        issuer.granted(),
        ["grant_type=client_credentials&scope=a+b&audience=kafka"]
    );
}

#[test]
fn kafkas_handler_encodes_the_secret_and_scope_only_when_told_to() {
    let issuer = Issuer::start(600, None);
    let settings = oidc(
        &issuer,
        &format!(r#"clientSecret="{SECRET_WITH_PLUS}" scope="a b""#),
    );
    Client::of("SASLTLS", &settings).fails_with(&["invalid_client"]);
    Client::of(
        "SASLTLS",
        settings + "sasl.oauthbearer.header.urlencode=true",
    )
    .logs_in();
    assert_eq!(
        issuer.granted(),
        ["grant_type=client_credentials&scope=a+b"]
    );
}

#[test]
fn the_jvms_trust_store_is_used_for_the_token_endpoint_but_its_key_store_is_not() {
    let issuer = Issuer::start(600, Some(&files().localhost));
    let options = format!(
        "-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls={} -Djavax.net.ssl.trustStore=trust.jks \
         -Djavax.net.ssl.keyStore=alice.p12 -Djavax.net.ssl.keyStorePassword={STORE_PASSWORD}",
        issuer.url
    );
    Client::of("SASLTLS", oidc(&issuer, ""))
        .env("KAFKA_OPTS", &options)
        .logs_in()
        .as_java_does();
    // The second request is Java's.
    assert_eq!(issuer.client_certificates()[..2], [false, false]);
}

#[test]
fn the_token_endpoint_is_trusted_by_any_certificate_of_its_chain() {
    let issuer = Issuer::start(600, Some(&files().localhost));
    let trusting = |store: &str| {
        let option = format!(r#"ssl.truststore.location="{store}""#);
        Client::of("SASLTLS", oidc(&issuer, &option))
    };
    trusting("localhost.crt").logs_in();
    trusting("intermediate.pem").logs_in();
    trusting("broker.crt").fails_with(&["token endpoint", "not trusted"]);
}

#[test]
fn a_proxy_serves_only_its_own_scheme() {
    let http = Issuer::start(600, None);
    let https = Issuer::start(600, Some(&files().localhost));
    let proxy = Proxy::start();
    let client = |issuer: &Issuer, variable: &str| {
        let settings = oidc(issuer, r#"ssl.truststore.location="ca.pem""#);
        Client::of("SASLTLS", settings).env(variable, &proxy.url)
    };
    client(&http, "HTTPS_PROXY").logs_in();
    client(&https, "HTTP_PROXY").logs_in();
    client(&https, "HTTPS_PROXY")
        .env("NO_PROXY", "localhost")
        .logs_in();
    client(&https, "ALL_PROXY")
        .env("ALL_PROXY", &proxy.url.replace("http", "socks5"))
        .logs_in();
    assert_eq!(proxy.targets(), [""; 0]);

    client(&http, "http_proxy").fails_with(&["token endpoint"]);
    assert_eq!(proxy.targets()[0], http.url);
    for variable in ["HTTPS_PROXY", "all_proxy"] {
        client(&https, variable).fails_with(&[&format!("through the proxy in {variable}")]);
    }
}

#[test]
fn a_wrong_client_secret_is_named_but_not_repeated() {
    let settings = oidc(&Issuer::start(600, None), r#"clientSecret="wrong-hunter2""#);
    Client::of("SASLTLS", settings).fails_with(&["401", "invalid_client", "\"alice\""]);
}

#[test]
fn a_token_from_a_command_a_file_or_the_client_itself() {
    let token = token("alice", 600);
    with_command(&format!("echo {token} | cat")).logs_in();
    with_command(&format!(r#"echo '{{"access_token": "{token}"}}'"#)).logs_in();
    let holder = Client::bare();
    let url = format!("file://{}", holder.write("token", token));
    Client::of(
        "SASLTLS",
        format!("{OAUTH}sasl.oauthbearer.token.endpoint.url={url}"),
    )
    .logs_in();
    let unsigned =
        format!(r#"{OAUTH}sasl.jaas.config={OAUTH_MODULE} unsecuredLoginStringClaim_sub="alice";"#);
    Client::of("SASL", unsigned + "\nsecurity.protocol=SASL_PLAINTEXT").logs_in();
}

#[test]
fn a_failed_token_command_is_named_but_not_quoted() {
    with_command("echo hunter2; echo hunter2 >&2; exit 3")
        .fails_with(&["token.command", "exit status: 3"]);
    with_command("echo Your token is hunter2").fails_with(&["token.command", "expected one token"]);
    with_command(&format!("echo {}", token("alice", -5))).fails_with(&["token has expired"]);
    with_command("exec sleep 3")
        .flags(&["--timeout", "500ms"])
        .fails_with(&["no token to log in with"]);
    with_command("echo hunter2").fails_with(&["rejected the token"]);
}

#[test]
fn a_command_that_outlives_its_token_gets_new_ones() {
    kafka().commit("renewing", "orders", &[1]);
    let issuer = Issuer::start(3, None);
    let client = Client::of("SASLTLS", oidc(&issuer, ""));
    client
        .run(&[
            "reset-offsets",
            "renewing",
            "--all-topics",
            "--to-latest",
            "--settle",
            "5s",
            "--execute",
        ])
        .exits(0);
    assert_eq!(kafka().offsets("renewing", "orders"), [10]);
    assert!(issuer.granted().len() >= 3, "{:?}", issuer.granted());
}

#[test]
fn googles_handler_asks_gcloud() {
    let settings = format!(
        "{OAUTH}{HANDLER}=com.google.cloud.hosted.kafka.auth.GcpLoginCallbackHandler\nsasl.jaas.config={OAUTH_MODULE};"
    );
    let client = Client::of("SASLTLS", settings);
    let programs = client.home.path().display().to_string();
    let client = client.env("PATH", &programs);
    client.fails_with(&["cannot run gcloud"]);

    let script =
        "#!/bin/sh\ncase $1 in auth) echo ya29.hunter2;; config) echo ops@example.com;; esac";
    std::fs::set_permissions(
        client.write("gcloud", script),
        PermissionsExt::from_mode(0o755),
    )
    .unwrap();
    client.fails_with(&["rejected the token"]);
}
