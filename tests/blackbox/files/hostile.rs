//! Files, templates and filters that would take all the memory or time there is.

use serde_json::json;

use super::begin;
use crate::harness::*;

const CAP: usize = 400 * MIB;

#[test]
fn bombs_and_deep_nesting_are_refused_in_little_memory() {
    let doubling = |line: &dyn Fn(usize) -> String, count| String::from_iter((1..count).map(line));
    let aliases = doubling(&|n| format!("  a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1), 40);
    let merges = doubling(
        &|n| format!("  a{n}: &a{n} {{<<: [*a{0}, *a{0}]}}\n", n - 1),
        30,
    );
    let chain = doubling(&|n| format!("  a{n}: &a{n} [*a{}]\n", n - 1), 500);
    let calls = doubling(&|n| format!("  s{n}: {{call: s{}}}\n", n - 1), 4000);
    let forks = doubling(
        &|n| {
            format!(
                "  s{n}: {{parallel: [{{call: s{0}}}, {{call: s{0}}}]}}\n",
                n - 1
            )
        },
        25,
    );
    let log = |template: String| format!("steps: {{log: \"{template}\"}}");
    let server = Server::sqlite();
    for (file, said) in [
        (
            format!("anchors:\n  a0: &a0 x\n{aliases}steps: []"),
            "aliases expanded",
        ),
        (
            format!("anchors:\n  a0: &a0 {{k: v}}\n{merges}steps: []"),
            "aliases expanded",
        ),
        (
            format!("anchors:\n  a0: &a0 x\n{chain}steps: []"),
            "nested more than",
        ),
        ("steps: &a [*a]".into(), "its own anchor"),
        (format!("steps: {}", "[".repeat(500_000)), "hostile:1:"),
        (format!("steps:\n{}x", "- ".repeat(400_000)), "hostile:2:"),
        (
            format!("steps: []\n#{}", "x".repeat(2 * MIB)),
            "larger than 1 MiB",
        ),
        (
            format!("steps: [{}]", "{log: '{{a}}'},".repeat(60_000)),
            "a file can have 5000",
        ),
        (
            format!("steps: {{call: s3999}}\nsubroutines:\n  s0: []\n{calls}"),
            "nested more than",
        ),
        (
            format!("steps: {{call: s24}}\nsubroutines:\n  s0: []\n{forks}"),
            "branches could be under way",
        ),
        (
            log(format!("{{{{ {}1 }}}}", "1 + ".repeat(100_000))),
            "too long",
        ),
        (log(format!("{{{{ {}1 }}}}", "(".repeat(1000))), "recursion"),
        (
            log("{% for a in [1] recursive %}{{ loop([1]) }}{% endfor %}".into()),
            "no recursion",
        ),
        (log("{% include 'x' %}".into()), "a template can use"),
        (
            log("{% set n = namespace() %}".into()),
            "no function namespace",
        ),
    ] {
        server
            .api("PUT", "workflows/hostile")
            .body(file)
            .refused(400, "invalid-input", said);
    }
    // The deepest that is allowed must fit on a thread's stack.
    let elifs = format!(
        "{{% if input %}}{}{{% endif %}}",
        "{% elif input %}".repeat(1000)
    );
    for template in [
        format!("{{{{ {}1 }}}}", "not ".repeat(1000)),
        format!("{{{{ input{} }}}}", "|d".repeat(500)),
        elifs,
    ] {
        server
            .api("PUT", "workflows/deep")
            .body(log(template))
            .send();
    }
    server.get("workflows/script");
    assert!(server.peak_resident_bytes() < CAP);
}

#[test]
fn runaway_templates_and_filters_are_stopped_in_little_memory() {
    let doubled = |with: &str, end: &str| {
        format!(
            "{{% set a = 'xx' %}}{}{end}",
            format!("{{% set a = {with} %}}").repeat(60)
        )
    };
    let million = "('x' * 1000000)";
    let server = Server::sqlite();
    let templates = [
        "{{ 'x' * 99999999 }}".into(),
        "{{ ([1] * 99999999) ~ '' }}".into(),
        "{{ 2 in ([1] * 99999999) * 99999999 }}".into(),
        doubled("a ~ a", ""),
        doubled("[a, a]", "{{ a == a[:] }}"),
        doubled("{'l': a, 'r': a}", "{{ a | string }}"),
        doubled("dict(l=a, r=a)", "{{ a ~ '' }}"),
        doubled("[a] | chain([a])", "{{ a }}"),
        format!("{{{{ {million} | replace('x', {million}) }}}}"),
        format!("{{{{ range(100000) | join({million}) }}}}"),
        format!(
            "{{{{ range(100000) | map('default', {million}, true) | map('trim', [{million}]) | join }}}}"
        ),
        format!("{{{{ [1] | batch(100000, {million}) | string }}}}"),
        "{{ [1] | batch(9999999999, 0) }}".into(),
        "{{ 'a\\\\nb' | indent(9999999999) }}".into(),
        "{{ '%9999999999d' | format(1) }}".into(),
        "{{ ('x' * 30000000) | list }}".into(),
        "{{ ('x' * 30000000) | split('x') }}".into(),
        "{{ ('\\\\n' * 30000000) | lines }}".into(),
        "{{ range(9999999999) | list }}".into(),
        "{{ (('a ' * 99999) | split) | sort(attribute='0.' * 999999 ~ '0') }}".into(),
        "{% set l = range(99999) | list %}{% for a in l %}{{ '' if l in 'text' }}{% endfor %}"
            .into(),
        "{% for a in range(100000) %}{% for b in range(100000) %}{% endfor %}{% endfor %}".into(),
    ];
    for (number, template) in templates.iter().enumerate() {
        let name = format!("t{number}");
        begin(&server, &name, &format!("steps: {{log: \"{template}\"}}"));
        assert_contains(
            text(&server.ended(&name, "failed")["failure"]["message"]),
            "line 1, column 14",
        );
        assert!(server.peak_resident_bytes() < CAP, "{template}");
    }
    begin(
        &server,
        "many",
        &format!(
            "steps: {{return: [{}]}}",
            "\"{{ 'x' * 15000000 }}\",".repeat(1000)
        ),
    );
    server.ended("many", "failed");

    // A trigger's filter is evaluated while the store's writer waits.
    server.deploy(
        "filtered",
        "[[trigger.event]]\nname = 'e'\nfilter = \"([event] * 99999999) ~ '' or event * 99999999\"",
    );
    assert_contains(
        text(&server.publish("e", None, json!("x"))["unmatched"][0]["reason"]),
        "cannot be multiplied",
    );
    assert!(server.peak_resident_bytes() < CAP);
}
