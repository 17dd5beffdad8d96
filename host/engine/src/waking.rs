//! Puts off waking threads until a whole batch of work has been handed over.
//!
//! A woken thread often takes its waker's core. Woken for each piece, it would do that one and sleep again.

use std::cell::RefCell;

type Wake = Box<dyn FnOnce()>;

thread_local! {
    static PUT_OFF: RefCell<Option<Vec<Wake>>> = const { RefCell::new(None) };
}

/// Not to be nested.
pub fn afterwards(hand_over: impl FnOnce()) {
    PUT_OFF.set(Some(Vec::new()));
    hand_over();
    PUT_OFF.take().into_iter().flatten().for_each(|wake| wake());
}

/// At once, or at the end of this thread's [`afterwards`].
pub fn soon(wake: impl FnOnce() + 'static) {
    match PUT_OFF.with_borrow(Option::is_some) {
        true => PUT_OFF.with_borrow_mut(|wakes| wakes.get_or_insert_default().push(Box::new(wake))),
        false => wake(),
    }
}
