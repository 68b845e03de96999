//! Amazon MSK's IAM login, with every AWS endpoint pointed at a stand-in.

use std::sync::LazyLock;
use std::time::Duration;

use super::rig::aws::{Msk, credential_services};
use super::rig::web::Proxy;
use super::rig::{Client, OAUTH_MODULE};

static MSK: LazyLock<Msk> = LazyLock::new(Msk::naming_the_signer);
static AWS: LazyLock<String> = LazyLock::new(credential_services);

const ROLES: &str = "arn:aws:iam::123456789012:role";

/// A client on an EC2 instance, where a login that falls through finds the instance's role.
fn on_instance(options: &str) -> Client {
    let settings = format!(
        "security.protocol=SASL_PLAINTEXT
sasl.mechanism=AWS_MSK_IAM
sasl.jaas.config=software.amazon.msk.auth.iam.IAMLoginModule required {options};
sasl.client.callback.handler.class=software.amazon.msk.auth.iam.IAMClientCallbackHandler"
    );
    let client = Client::at(&MSK.address, settings);
    client.write("web-token", "WEB");
    client
        .env("AWS_REGION", "eu-west-1")
        .env("AWS_ENDPOINT_URL_STS", &AWS)
        .env("AWS_EC2_METADATA_SERVICE_ENDPOINT", &AWS)
        .env("AWS_EC2_METADATA_DISABLED", "false")
}

/// The places where AWS credentials can be, and the check of which one was used.
impl Client {
    fn in_container(self) -> Self {
        let url = format!("{}/container", *AWS);
        self.env("AWS_CONTAINER_CREDENTIALS_FULL_URI", &url)
    }

    fn with_web_identity(self, role: &str) -> Self {
        let token = self.home.path().join("web-token");
        self.env("AWS_ROLE_ARN", &format!("{ROLES}/{role}"))
            .env("AWS_WEB_IDENTITY_TOKEN_FILE", token.to_str().unwrap())
    }

    fn with_environment_keys(self) -> Self {
        self.env("AWS_ACCESS_KEY_ID", "ENVIRONMENT")
            .env("AWS_SECRET_ACCESS_KEY", "hunter2")
    }

    fn with_profiles(self) -> Self {
        let process = self.write(
            "keys.json",
            r#"{"Version": 1, "AccessKeyId": "PROCESS", "SecretAccessKey": "hunter2"}"#,
        );
        let token = self.home.path().join("web-token").display().to_string();
        self.write(
            ".aws/credentials",
            format!(
                "[default]\naws_access_key_id = DEFAULT\naws_secret_access_key = hunter2
[ops]\naws_access_key_id = OPS\naws_secret_access_key = hunter2
[from-instance]\nrole_arn = {ROLES}/msk\ncredential_source = Ec2InstanceMetadata
[process]\naws_access_key_id = STALE\naws_secret_access_key = hunter2"
            ),
        );
        self.write(
            ".aws/config",
            format!(
                "[profile process]\ncredential_process = cat {process}
[profile broken-process]\ncredential_process = false
[profile from-container]\nrole_arn = {ROLES}/msk\ncredential_source = EcsContainer
[profile from-environment]\nrole_arn = {ROLES}/msk\ncredential_source = Environment
[profile from-profile]\nrole_arn = {ROLES}/msk\nsource_profile = ops
[profile web]\nrole_arn = {ROLES}/own\nweb_identity_token_file = {token}
[profile from-web]\nrole_arn = {ROLES}/msk\nsource_profile = web
[profile forbidden]\nrole_arn = {ROLES}/forbidden\nsource_profile = ops
[profile circular]\nrole_arn = {ROLES}/msk\nsource_profile = circular
[profile orphan]\nrole_arn = {ROLES}/msk\nsource_profile = absent
[profile region-only]\nregion = eu-west-1"
            ),
        );
        self
    }

    fn with_every_source(self) -> Self {
        self.in_container()
            .with_profiles()
            .with_web_identity("pod")
            .with_environment_keys()
    }

    #[track_caller]
    fn signs_as(&self, access_key: &str) {
        self.fails_with(&[&format!("rejected the token (signed by {access_key})")]);
    }
}

#[test]
fn the_default_chain_has_javas_order() {
    let client = on_instance("");
    client.signs_as("INSTANCE");
    let client = client.in_container();
    client.signs_as("CONTAINER");
    let client = client.with_profiles();
    client.signs_as("DEFAULT");
    let client = client.env("AWS_PROFILE", "process");
    client.signs_as("PROCESS");
    let client = client.with_web_identity("pod");
    client.signs_as("pod_assumed_by_WEB");
    client.with_environment_keys().signs_as("ENVIRONMENT");
}

#[test]
fn empty_variables_and_a_profile_of_settings_are_passed_over() {
    on_instance("")
        .with_profiles()
        .env("AWS_PROFILE", "region-only")
        .env("AWS_ACCESS_KEY_ID", "")
        .env("AWS_SECRET_ACCESS_KEY", "")
        .signs_as("INSTANCE");
}

#[test]
fn a_named_profile_beats_every_other_source() {
    for (profile, access_key) in [
        ("ops", "OPS"),
        ("process", "PROCESS"),
        ("web", "own_assumed_by_WEB"),
        ("from-instance", "msk_assumed_by_INSTANCE"),
        ("from-container", "msk_assumed_by_CONTAINER"),
        ("from-environment", "msk_assumed_by_ENVIRONMENT"),
        ("from-profile", "msk_assumed_by_OPS"),
        ("from-web", "msk_assumed_by_own_assumed_by_WEB"),
    ] {
        on_instance(&format!(r#"awsProfileName="{profile}""#))
            .with_every_source()
            .signs_as(access_key);
    }
    on_instance(&format!(r#"awsProfileName="ops" awsRoleArn="{ROLES}/msk""#))
        .with_every_source()
        .signs_as("OPS");
}

#[test]
fn a_profile_that_fails_is_not_replaced_by_another_principal() {
    for (profile, cause) in [
        ("mistyped", "has no credentials"),
        ("broken-process", "credential_process: the command failed"),
        ("forbidden", "AccessDenied"),
        ("circular", "source_profile leads back"),
        ("orphan", r#""absent" has no credentials"#),
    ] {
        on_instance(&format!(r#"awsProfileName="{profile}""#))
            .with_every_source()
            .fails_with(&["MSK IAM", profile, cause]);
        on_instance("")
            .with_profiles()
            .env("AWS_PROFILE", profile)
            .fails_with(&["MSK IAM", profile, cause]);
    }
}

#[test]
fn another_source_that_fails_is_not_replaced_either() {
    on_instance("")
        .with_profiles()
        .with_web_identity("forbidden")
        .fails_with(&["role/forbidden with a web identity", "AccessDenied"]);
    let closed = format!("http://127.0.0.1:{}/", lab::free_port());
    on_instance("")
        .env("AWS_CONTAINER_CREDENTIALS_FULL_URI", &closed)
        .fails_with(&["ECS credentials", "Connection refused"]);
    on_instance("")
        .env("KAFKA_OPTS", "-Daws.profile=ops")
        .fails_with(&["KAFKA_OPTS: aws.profile", "awsProfileName"]);
}

#[test]
fn a_role_is_assumed_with_its_own_keys_or_the_default_chain() {
    let role = format!(r#"awsRoleArn="{ROLES}/msk" awsAddDefaultProviders="false""#);
    on_instance(&role)
        .with_profiles()
        .with_web_identity("pod")
        .signs_as("msk_assumed_by_pod_assumed_by_WEB");
    on_instance(&format!(
        r#"{role} awsRoleAccessKeyId="JAAS" awsRoleSecretAccessKey="hunter2" awsStsRegion="aws-global""#
    ))
    .with_every_source()
    .signs_as("msk_assumed_by_JAAS");
    on_instance(&format!(r#"awsRoleArn="{ROLES}/forbidden""#))
        .fails_with(&["cannot assume", "AccessDenied"]);
}

#[test]
fn missing_credentials_or_a_missing_region_are_named() {
    on_instance("")
        .env("AWS_EC2_METADATA_DISABLED", "true")
        .fails_with(&["no AWS credentials"]);
    on_instance("")
        .env("AWS_REGION", "")
        .fails_with(&["set AWS_REGION"]);
}

#[test]
fn instance_and_container_credentials_never_pass_a_proxy() {
    let proxy = Proxy::start();
    for variable in ["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY"] {
        let client = on_instance("").env(variable, &proxy.url);
        client.signs_as("INSTANCE");
        client.in_container().signs_as("CONTAINER");
    }
    assert_eq!(proxy.targets(), [""; 0]);

    on_instance("")
        .with_web_identity("pod")
        .env("HTTP_PROXY", &proxy.url)
        .fails_with(&["with a web identity"]);
    assert!(proxy.targets()[0].starts_with(&*AWS));
}

fn as_alice(msk: &Msk) -> Client {
    let settings = format!(
        r#"security.protocol=SASL_PLAINTEXT
sasl.jaas.config={OAUTH_MODULE} unsecuredLoginStringClaim_sub="alice";"#
    );
    Client::at(&msk.address, settings)
}

#[test]
fn a_throttled_login_is_tried_again_after_a_growing_pause() {
    let msk = Msk::throttling(4);
    as_alice(&msk).logs_in();
    let refusals = msk.refusals();
    assert_eq!(refusals.len(), 4);
    assert!(refusals[3] - refusals[0] > Duration::from_millis(300));
}

#[test]
fn throttling_that_outlasts_the_timeout_is_named() {
    let run = as_alice(&Msk::throttling(usize::MAX))
        .run(&["--timeout", "3s", "describe", "vault"])
        .fails_with(
            1,
            "limiting the rate of new connections (Too many connects)",
        );
    assert!(run.took > Duration::from_secs(2), "{run:#?}");
}
