//! What to say after a name that is not known.

const MAX_LISTED: usize = 40;

/// The nearest of the known names if one is near, and else all of them.
pub fn suggestion<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let plain = |name: &str| {
        format!("{name:.64}")
            .to_lowercase()
            .replace(['_', '-', ' '], "")
    };
    let (wrong, known) = (plain(wrong), Vec::from_iter(known));
    let nearest = (known.iter())
        .map(|name| (strsim::osa_distance(&wrong, &plain(name)), name))
        .min();
    match nearest {
        Some((distance, name)) if distance <= (wrong.len() + 1) / 3 => {
            format!("did you mean {name}?")
        }
        Some(_) if known.len() > MAX_LISTED => {
            format!("use one such as {}", known[..MAX_LISTED].join(", "))
        }
        Some(_) => format!("use one of {}", known.join(", ")),
        None => "there are none".to_owned(),
    }
}
