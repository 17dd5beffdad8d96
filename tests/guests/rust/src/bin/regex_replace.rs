//! Sleeps in the callbacks of two nested `replace_all` calls, with both searches unfinished.

use regex::{Captures, Regex};

const LEDGER: &str = "\
2027-01-04 café: beans=12, milk=340
2027-02-11 depot: crates=7
no entry on this line
2027-03-05 büro: paper=500, pens=36, ink=2
2027-04-30 yard: sand=9000, bricks=1250
2027-07-19 depot: crates=11, straps=44, tape=6
2027-10-31 café: beans=15, cups=800
2027-12-24 shop: ribbon=25, boxes=60, cards=120
";

fn main() -> Result<(), regex::Error> {
    let entry =
        Regex::new(r"(?m)^([0-9]{4})-([0-9]{2})-([0-9]{2}) (?<place>[^:]+): (?<items>.*)$")?;
    let item = Regex::new("([a-z]+)=([0-9]+)")?;
    let mut total = 0;

    let report = entry.replace_all(LEDGER, |line: &Captures| {
        println!("entry at byte {}", line.get_match().start());
        guests::sleep();
        let items = item.replace_all(&line["items"], |found: &Captures| {
            let count: u32 = found[2].parse().expect("the pattern matches only digits");
            guests::sleep();
            total += count;
            println!("  {} brings the total to {total}", &found[1]);
            format!("{count} {}", &found[1])
        });
        let place = line["place"].to_uppercase();
        format!("{}.{}.{} {place}: {items}", &line[3], &line[2], &line[1])
    });

    println!("{report}total {total}");
    Ok(())
}
