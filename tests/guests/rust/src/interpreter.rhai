fn fibonacci(n) {
    if n < 2 {
        sleep();
        return n;
    }
    fibonacci(n - 1) + fibonacci(n - 2)
}

fn hanoi(discs, source, target, spare) {
    if discs == 0 {
        return 0;
    }
    let moves = hanoi(discs - 1, source, spare, target);
    sleep();
    print(`disc ${discs}: ${source} to ${target}`);
    moves + 1 + hanoi(discs - 1, spare, target, source)
}

print(`fibonacci ${fibonacci(6)}`);
let moves = hanoi(3, "A", "C", "B");
print(`${moves} moves`);

let balance = 100.0;
let deposit = |amount| {
    let before = balance;
    sleep();
    balance = before * 1.25 + amount;
};
for month in 1..=4 {
    deposit.call(month);
    print(`month ${month}: ${balance}`);
}

let squares = [1, 2, 3, 4].map(|n| { sleep(); n * n });
let even = squares.filter(|n| { sleep(); n % 2 == 0 });
print(`${squares} ${even}`);

let retry = #{ attempts: 0, errors: [] };
while retry.attempts < 3 {
    try {
        retry.attempts += 1;
        sleep();
        throw `attempt ${retry.attempts}`;
    } catch (error) {
        sleep();
        retry.errors.push(error);
    }
}
print(retry);
