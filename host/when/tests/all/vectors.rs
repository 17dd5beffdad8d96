use hibernal_when::{Wait, format, zone};
use serde_json::Value;

use crate::instant;

#[test]
fn every_vector_gives_its_target_or_names_its_cause() {
    let lines: Vec<_> = include_str!("../when.jsonl").lines().collect();
    assert_eq!(lines.len(), 123);
    for line in lines {
        let vector: Value = serde_json::from_str(line).unwrap();
        let text = |key: &str| vector[key].as_str();
        let (now, tenant) = (
            instant(text("now").unwrap()),
            zone(text("zone").unwrap()).unwrap(),
        );
        let outcome =
            Wait::from_json(&vector["wait"].to_string()).and_then(|wait| wait.target(now, tenant));
        match outcome {
            Ok(target) => assert_eq!(Some(format(target).as_str()), text("expect"), "{line}"),
            Err(error) => assert!(
                text("error").is_some_and(|cause| error.to_string().contains(cause)),
                "{line} gave {error}"
            ),
        }
    }
}
