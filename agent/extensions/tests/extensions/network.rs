use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use zenoh::Wait;

use crate::rig::Rig;

/// Answers each request with `reply`, which is a status line's end, headers and a body.
fn serve(reply: impl Fn(&str) -> String + Send + 'static) -> (String, Arc<Mutex<Vec<String>>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let requests = Arc::new(Mutex::new(Vec::new()));
    let seen = requests.clone();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let (mut reader, mut request) = (BufReader::new(&stream), String::new());
            while reader.read_line(&mut request).unwrap() > 2 {}
            let mut lines = request.lines();
            let length = lines.find_map(|line| line.strip_prefix("content-length: "));
            let length = length.map_or(0, |length| length.parse().unwrap());
            reader.take(length).read_to_string(&mut request).unwrap();
            let reply = reply(&request);
            seen.lock().unwrap().push(request);
            write!(stream, "HTTP/1.0 {reply}").ok();
        }
    });
    (url, requests)
}

#[tokio::test(flavor = "multi_thread")]
async fn arguments_stay_text_in_the_address_the_headers_and_the_body() {
    let (url, requests) = serve(|_| "200 OK\r\n\r\n{ \"lit\": true }".into());
    let rig = Rig::simulated(&format!(
        r#"
        [tools.put]
        description = "Put."
        parameters = {{ room = "string", who = "string", level = "number" }}
        http = {{ method = "put", url = "{url}/rooms/{{room}}/light", headers.X-By = "{{who}}" }}
        [tools.get]
        description = "Get."
        parameters = {{ q = "string" }}
        http.url = "{url}/find?fixed=1"
        [tools.post]
        description = "Post."
        parameters = {{ q = "string", n = {{ type = "integer", optional = true }} }}
        http = {{ url = "{url}/say", body = {{ text = "<{{q}}>", n = "{{n}}" }} }}
        "#
    ))
    .await;
    let operator = rig.agent();
    let result = operator
        .call("/put room='../a b?#' who={level} level=3")
        .await;
    assert_eq!(result, Ok(r#"{"lit":true}"#.into()));
    operator.call("/get q=a&fixed=2").await.unwrap();
    operator.call(r#"/post q='","admin":"1'"#).await.unwrap();
    operator
        .assert_fails("/put room=.. who=me level=1", "cannot be empty")
        .await;
    operator
        .assert_fails("/put room=a who='a\r\nX: 1' level=1", "one plain line")
        .await;

    let requests = requests.lock().unwrap();
    let [put, get, post] = &requests[..] else {
        panic!("{requests:?}");
    };
    assert!(
        put.starts_with("PUT /rooms/..%2Fa%20b%3F%23/light "),
        "{put}"
    );
    assert!(put.contains("x-by: {level}\r\n") && put.ends_with(r#"{"level":3}"#));
    assert!(
        get.starts_with("GET /find?fixed=1&q=a%26fixed%3D2 "),
        "{get}"
    );
    assert!(post.ends_with(r#"{"text":"<\",\"admin\":\"1>"}"#), "{post}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_key_goes_to_its_own_server_and_nowhere_else() {
    // Cargo sets this variable for every test, so it can stand in for a key.
    let key = std::env::var("CARGO_PKG_NAME").unwrap();
    let (elsewhere, strayed) = serve(|_| "200 OK\r\n\r\n".into());
    let (url, requests) = serve(move |request| match request.split(' ').nth(1).unwrap() {
        "/away" => format!("307 Moved\r\nLocation: {elsewhere}/\r\n\r\n"),
        "/near" => "307 Moved\r\nLocation: /echo\r\n\r\n".into(),
        "/long" => format!("200 OK\r\n\r\n{}", "é".repeat(1 << 20)),
        _ => format!("401 Unauthorized\r\n\r\n{request}"),
    });
    let rig = Rig::simulated(&format!(
        r#"
        [tools.get]
        description = "Get."
        parameters.path = "string"
        max_output_bytes = 101
        http = {{ url = "{url}/{{path}}", api_key_env = "CARGO_PKG_NAME" }}
        "#
    ))
    .await;
    let operator = rig.agent();
    operator
        .assert_fails("/get path=away", "is not followed")
        .await;
    assert!(strayed.lock().unwrap().is_empty());
    operator
        .assert_fails("/get path=near", "Bearer [key]")
        .await;
    assert!(requests.lock().unwrap()[2].contains(&format!("Bearer {key}")));
    let long = operator.call("/get path=long").await.unwrap();
    assert_eq!(long, "é".repeat(50) + "… (cut off at 101 bytes)");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_key_is_blanked_although_the_reply_escapes_it() {
    let escaped = env!("CARGO_MANIFEST_DIR").replace('/', "\\/");
    let (url, _) = serve(move |_| format!("200 OK\r\n\r\n{{\"token\": \"{escaped}\"}}"));
    let http = format!("http = {{ url = '{url}', api_key_env = 'CARGO_MANIFEST_DIR' }}");
    let rig = Rig::simulated(&format!("[tools.who]\ndescription = 'Who.'\n{http}")).await;
    let reply = rig.agent().call("/who").await;
    assert_eq!(reply, Ok(r#"{"token":"[key]"}"#.into()));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_servers_setting_that_would_have_no_effect_is_reported() {
    // Neither is started.
    let text = "[mcp.a]\nprogram = ['cat']\napi_key_env = 'A'\n\
                [mcp.b]\nurl = 'http://127.0.0.1:1/'\nenv.B = '1'";
    let problems = Rig::simulated(text).await.problems();
    assert!(problems[0].contains("line 3: mcp.a.api_key_env: it does not go with `program`"));
    assert!(problems[1].contains("line 6: mcp.b.env: it does not go with `url`"));
}

#[tokio::test(flavor = "multi_thread")]
async fn offline_leaves_only_loopback() {
    // Neither is called.
    let text = "[tools.far]\ndescription = 'Far.'\nhttp.url = 'https://tools.invalid/'\n\
                [tools.near]\ndescription = 'Near.'\nhttp.url = 'http://[::1]:1/'";
    let rig = Rig::new(text, |host| host.offline = true).await;
    assert!(rig.offers("near") && !rig.offers("far"));
    assert!(rig.problems()[0].contains("--offline"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_zenoh_query_reaches_its_key_and_no_topic_of_a_driver() {
    let mut config = zenoh::Config::default();
    for (setting, value) in [
        ("listen/endpoints", r#"["tcp/127.0.0.1:0"]"#),
        ("scouting/multicast/enabled", "false"),
    ] {
        config.insert_json5(setting, value).unwrap();
    }
    let session = zenoh::open(config).await.unwrap();
    let endpoint = session.info().locators().await.remove(0);
    let echo = session.declare_queryable("*/doors/**").callback(|query| {
        let payload = query.payload().unwrap().clone();
        match query.key_expr().ends_with("stuck") {
            true => query.reply_err("it is stuck").wait().unwrap(),
            false => query.reply(query.key_expr(), payload).wait().unwrap(),
        }
    });
    let _echo = echo.await.unwrap();
    let tool = |name: &str, key: &str| {
        format!(
            "[tools.{name}]\ndescription = 'Ask.'\nparameters = {{ a = 'string', b = 'string' }}\n\
             zenoh = {{ connect = '{endpoint}', key = '{key}' }}\n"
        )
    };
    let keys = [
        "cmd_vel",
        "0/cmd_vel/Twist",
        "navigate_to_pose/_action/send_goal",
        "**",
        "@/x",
        "leo/a",
    ];
    let refused = keys
        .iter()
        .zip(0..)
        .map(|(key, n)| tool(&format!("t{n}"), key));
    let rig = Rig::simulated(&(refused.collect::<String>() + &tool("ask", "{a}/doors/{b}"))).await;
    assert_eq!(rig.problems().len(), keys.len());

    let operator = rig.agent();
    let result = operator.call("/ask a=site b=7").await;
    assert_eq!(result, Ok(r#"{"a":"site","b":"7"}"#.into()));
    for (line, cause) in [
        ("/ask a=site b=stuck", "it is stuck"),
        ("/ask a=site b=cmd_vel", "a driver owns"),
        ("/ask a=leo b=1", "operator link"),
        ("/ask a=* b=1", "names one thing"),
        ("/ask a=site b=x/y", "cannot hold /"),
        ("/ask a=site b=x?y", "not a Zenoh key"),
    ] {
        operator.assert_fails(line, cause).await;
    }
}
