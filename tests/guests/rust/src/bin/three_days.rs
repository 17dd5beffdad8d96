//! Sleeps 30 times, under each kind of Rust stack frame, with values of every width still live.

use std::hint::black_box;

fn pause(place: &str) {
    println!("before {place}");
    guests::sleep();
    println!("after {place}");
}

struct Guard(String);

impl Drop for Guard {
    fn drop(&mut self) {
        println!("drop {}", self.0);
    }
}

struct SleepsOnDrop;

impl Drop for SleepsOnDrop {
    fn drop(&mut self) {
        pause("drop");
    }
}

/// Sleeps on the way down and on the way up.
#[inline(never)]
fn descend(depth: u32, single: f32, double: f64, signed: i64, wide: u128) -> u128 {
    let _guard = Guard(format!("depth {depth}"));
    if depth == 0 {
        pause("bottom");
        return wide;
    }
    pause(&format!("descent {depth}"));
    let below = descend(
        depth - 1,
        single * 1.5,
        double / 3.0,
        signed.wrapping_mul(-7_919),
        wide.rotate_left(37) ^ u128::from(depth),
    );
    pause(&format!("ascent {depth}"));
    println!("{depth}: {single:?} {double:?} {signed} {wide:#x}");
    below.wrapping_mul(31).wrapping_add(wide)
}

fn closures() {
    let mut total = black_box(i64::MIN + 1);
    let guard = Guard("captured".into());
    let mut add = |step: i64| {
        let doubled = black_box(step * 2);
        pause(&format!("closure {step}"));
        total += doubled;
    };
    for step in 1..=3 {
        add(step << 40);
    }
    let consume: Box<dyn FnOnce() -> usize> = Box::new(move || {
        let guard = guard;
        pause("boxed closure");
        guard.0.len()
    });
    println!("closures: {total} {}", black_box(consume)());
}

fn adaptors() {
    let folded = (1..=black_box(4))
        .map(|number| {
            pause(&format!("map {number}"));
            f64::from(number).sqrt()
        })
        .filter(|root| {
            pause(&format!("filter {root:?}"));
            root.fract() != 0.0
        })
        .fold(0.25_f32, |sum, root| {
            pause(&format!("fold {sum:?}"));
            sum + root as f32
        });
    println!("adaptors: {folded:?}");
}

trait Shape {
    fn area(&self) -> f64;
}

struct Circle(f32);

impl Shape for Circle {
    fn area(&self) -> f64 {
        let squared = black_box(self.0 * self.0);
        pause("circle");
        f64::from(squared) * std::f64::consts::PI
    }
}

struct Group(Vec<Box<dyn Shape>>);

impl Shape for Group {
    fn area(&self) -> f64 {
        let sum = self.0.iter().map(|shape| shape.area()).sum();
        pause("group");
        sum
    }
}

fn trait_objects() {
    let inner = Group(vec![Box::new(Circle(0.1))]);
    let outer = Group(vec![Box::new(Circle(2.5)), Box::new(inner)]);
    println!("area: {:?}", black_box(&outer as &dyn Shape).area());
}

fn main() {
    let _guard = Guard("main".into());
    let _sleeper = SleepsOnDrop;
    let (single, double, signed, wide) = black_box((0.1, 1e300, i64::MAX, u128::MAX / 7));
    println!("recursion: {}", descend(5, single, double, signed, wide));
    closures();
    adaptors();
    trait_objects();
    println!("main: {single:?} {double:?} {signed} {wide}");
}
