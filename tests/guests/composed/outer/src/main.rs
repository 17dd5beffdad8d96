//! A command that holds the inner component's resources while either of them sleeps.

use std::time::Duration;

use test::composed::tallies::Tally;

wit_bindgen::generate!({ path: "../inner/wit", world: "outer" });

const DAY_MS: u64 = 86_400_000;

fn main() {
    let (fruit, trees) = (Tally::new("fruit"), Tally::new("trees"));
    println!("outer: {:?}", fruit.add("fig", DAY_MS));
    println!("outer: {:?}", trees.add("oak", DAY_MS));
    std::thread::sleep(Duration::from_millis(DAY_MS));
    drop(trees);
    println!("outer: {:?}", fruit.add("pear", DAY_MS));
}
