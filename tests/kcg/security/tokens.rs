//! OAUTHBEARER and the vendors' logins that are built on it.

use std::os::unix::fs::PermissionsExt;

use super::rig::issuer::{CLIENT_SECRET, Issuer, token};
use super::rig::{Client, OAUTH_MODULE, files, kafka, web};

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
        r#"scope="kafka ops" extension_logicalCluster="lkc-1""#,
    );
    let allowed = format!(
        "-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls={}",
        issuer.url
    );
    let client = Client::of("SASLTLS", &settings).env("KAFKA_OPTS", &allowed);
    client.logs_in();
    assert_eq!(
        issuer.granted(),
        ["grant_type=client_credentials&scope=kafka+ops"]
    );
    client.as_java_does();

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
sasl.jaas.config={OAUTH_MODULE} oauth.client.id="alice" oauth.client.secret="{CLIENT_SECRET}" \
  oauth.token.endpoint.uri="{}" oauth.audience="kafka" oauth.username.claim="preferred_username" \
  oauth.ssl.truststore.location="trust.jks" oauth.ssl.truststore.type="JKS";"#,
        issuer.url
    );
    Client::of("SASLTLS", settings).logs_in();
    assert_eq!(
        issuer.granted(),
        ["grant_type=client_credentials&audience=kafka"]
    );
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

fn msk_iam(options: &str) -> Client {
    let settings = format!(
        "security.protocol=SASL_SSL
ssl.truststore.location=trust.jks
sasl.mechanism=AWS_MSK_IAM
sasl.jaas.config=software.amazon.msk.auth.iam.IAMLoginModule required {options};
sasl.client.callback.handler.class=software.amazon.msk.auth.iam.IAMClientCallbackHandler"
    );
    Client::of("SASLTLS", settings)
}

/// The test broker cannot check Amazon's or Google's tokens, but it shows that one was sent.
#[test]
fn msk_iam_signs_with_the_named_profile_and_no_other_identity() {
    let client = |options| msk_iam(options).env("AWS_REGION", "eu-west-1");
    let with_keys = |client: Client| {
        client
            .env("AWS_ACCESS_KEY_ID", "AKIDEXAMPLE")
            .env("AWS_SECRET_ACCESS_KEY", "hunter2")
    };
    with_keys(client("")).fails_with(&["rejected the token"]);
    client("").fails_with(&["no AWS credentials"]);
    with_keys(msk_iam("")).fails_with(&["AWS_REGION"]);

    let named = with_keys(client(r#"awsProfileName="ops""#));
    named.fails_with(&["MSK IAM", "ops"]);
    named.write(
        ".aws/credentials",
        "[ops]\naws_access_key_id = AKIDEXAMPLE\naws_secret_access_key = hunter2\n",
    );
    named.fails_with(&["rejected the token"]);
}

#[test]
fn msk_iam_assumes_a_role_with_credentials_from_a_process() {
    let sts = web::serve(None, |request| {
        let asked = request.target + &request.body;
        let right = request.authorization.contains("Credential=AKIDPROCESS/")
            && asked.contains("role%2Fops");
        let credentials = "<AccessKeyId>ASIAEXAMPLEEXAMPLE12</AccessKeyId><SecretAccessKey>hunter2</SecretAccessKey>\
                           <SessionToken>hunter2</SessionToken><Expiration>2100-01-01T00:00:00Z</Expiration>";
        let reply = format!(
            "<AssumeRoleResponse><AssumeRoleResult><Credentials>{credentials}</Credentials></AssumeRoleResult></AssumeRoleResponse>"
        );
        right
            .then_some(reply)
            .ok_or("<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>".into())
    });
    let assuming = |role: &str| {
        let client = msk_iam(&format!(
            r#"awsProfileName="ops" awsRoleArn="arn:aws:iam::123456789012:role/{role}""#
        ));
        let keys = client.write(
            "keys.json",
            r#"{"Version": 1, "AccessKeyId": "AKIDPROCESS", "SecretAccessKey": "hunter2"}"#,
        );
        client.write(
            ".aws/config",
            format!("[profile ops]\nregion = eu-west-1\ncredential_process = cat {keys}\n"),
        );
        client.env("AWS_ENDPOINT_URL_STS", &sts)
    };
    assuming("ops").fails_with(&["rejected the token"]);
    assuming("admin").fails_with(&["MSK IAM", "AccessDenied"]);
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
