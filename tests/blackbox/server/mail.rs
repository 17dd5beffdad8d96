use serde_json::json;

use crate::harness::*;

#[test]
fn x2_a_sign_up_is_verified_by_the_link_in_the_mail() {
    let sign_up = guests::build(&guests::source("plugins/examples/sign-up"));
    for host in Host::both() {
        let smtp = Smtp::running();
        let mut server = Server::on(host, &smtp.args());
        let hook = server.deploy_file("sign-up", &sign_up)["webhook_url"].take();
        let sign = || Web::post(text(&hook), json!({"email": "o'hara@example.com"})).ok();
        let id = text(&sign()["id"]).to_owned();
        server.parked(&id, "link confirm");
        assert_eq!(sign()["outcome"], "skipped");
        server.crash();

        let [mail] = &smtp.received(1)[..] else {
            panic!("more than one mail")
        };
        assert_contains(mail, "X-RcptTo: o'hara@example.com");
        let link = mail
            .lines()
            .find(|line| line.starts_with("http://"))
            .unwrap();
        let contact =
            || server.get("variables/contact:o'hara@example.com")["value"]["verified"] == true;
        Web::browse(link, None).gives(200);
        assert!(!contact());
        Web::browse(link, Some("")).gives(200);
        assert_eq!(server.result(&id)["verified"], true);
        assert!(contact());
    }
}

#[test]
fn e9_a_run_gets_the_receipts_of_its_own_messages_even_early_ones() {
    for host in Host::both() {
        let smtp = Smtp::running();
        let mut server = Server::on(host, &smtp.args());
        server.start(
            "run",
            json!([
                {"mail": ["a@example.com"]}, {"receipt": "$last", "types": ["delivered", "bounced"]},
                {"signal": "go"}, {"track": "provider-1"}, {"receipt": "provider-1"},
                {"mail": ["a@example.com", "b@example.com"]}, {"receipt": "$last"}, {"mail": ["no address"]},
            ]),
        );
        server.parked("run", "receipt");
        let id = server.label("run", "message");
        assert_contains(&smtp.received(1)[0], &format!("Message-ID: <{id}>"));
        server.start("other", json!([{"receipt": id}, {"track": id}]));
        assert_eq!(
            each(&server.result("other"), "error"),
            json!(["not-found", "conflict"])
        );
        server.crash();

        let report = |id: &str, kind: &str| {
            server
                .post("receipts", json!({"message_id": id, "type": kind}))
                .ok()["resumed"]["count"]
                .take()
        };
        assert_eq!(
            [
                report(&id, "replied"),
                report("another", "bounced"),
                report(&format!("<{id}>"), "Bounced")
            ],
            [0, 0, 1]
        );
        let hook = server.get("tenant")["receipts_url"].take();
        Web::post(
            text(&hook),
            json!({"message_id": "provider-1", "type": "delivered", "data": {"code": 250}}),
        )
        .ok();
        server.signal("run", "go");
        let result = server.result("run");
        assert_eq!(
            (&result[1]["data"]["type"], &result[4]["data"]["data"]),
            (&json!("bounced"), &json!({"code": 250}))
        );
        assert_eq!(
            [&result[6]["error"], &result[7]["error"]],
            ["not-found", "invalid-input"]
        );
    }
}

#[test]
fn mail_that_a_crash_left_unsent_goes_out_under_its_message_id() {
    let mut smtp = Smtp::stopped();
    let mut server = Server::on(Host::sqlite(), &smtp.args());
    server.start("run", json!([{"mail": ["a@example.com"]}]));
    server.parked("run", "host");
    server.take_process().kill();
    smtp.start();
    server.start_again();
    let id = server.result("run")[0].take();
    let [mail] = &smtp.received(1)[..] else {
        panic!("more than one mail")
    };
    assert_contains(mail, &format!("Message-ID: <{}>", text(&id)));
    assert_contains(&server.timeline("run"), "to a@example.com: sent");
}

#[test]
fn a_host_with_no_mail_server_says_so() {
    let server = Server::sqlite();
    server.start("run", json!([{"mail": ["a@example.com"]}]));
    assert_contains(text(&server.result("run")[0]["message"]), "--smtp");
}
