//! Makes one call. `languages/native/running.py` gives the protocol.

use std::cell::RefCell;
use std::collections::*;
use std::convert::TryInto;
use std::hash::Hash;
use std::io::Read;
use std::process::{exit, Termination};
use std::sync::Mutex;

const MOST_STEPS: u64 = 200_000;
static STEPS: Mutex<(u64, Vec<u32>)> = Mutex::new((0, Vec::new()));
static PANIC: Mutex<(String, String)> = Mutex::new((String::new(), String::new()));
thread_local!(static WORDS: RefCell<Option<std::vec::IntoIter<String>>> = RefCell::new(None));

fn report(head: &str, text: &str) {
    let steps = format!("{:?}", STEPS.lock().unwrap());
    let _ = std::fs::write("result", format!("{head}\t{steps}\n{text}"));
}

/// The call has a thread of its own, for a stack of the same size on every machine.
pub fn run(call: fn()) {
    std::panic::set_hook(Box::new(|panic| {
        let said = panic.payload();
        let message = said.downcast_ref::<String>().map(String::as_str).or(said.downcast_ref::<&str>().copied());
        let line = panic.location().filter(|place| place.file() == "program.rs").map_or(0, |place| place.line());
        *PANIC.lock().unwrap() = (format!("raises\tPanic\tcall\t{line}"), message.unwrap_or("").to_string());
    }));
    if std::thread::Builder::new().stack_size(64 << 20).spawn(call).unwrap().join().is_err() {
        let (head, message) = &*PANIC.lock().unwrap();
        report(head, message);
    }
}

pub fn returned<T: std::fmt::Debug>(value: T) {
    report(&format!("value\t{}\t\t", std::any::type_name::<T>()), &format!("{value:?}"));
}

pub fn exited(status: impl Termination) {
    if format!("{:?}", status.report()) != format!("{:?}", std::process::ExitCode::SUCCESS) {
        exit(1);
    }
    report("value\t\t\t", "");
}

pub fn step(number: u32) {
    let mut steps = STEPS.lock().unwrap();
    steps.0 += 1;
    if !steps.1.contains(&number) {
        steps.1.push(number);
    }
    if steps.0 > MOST_STEPS {
        drop(steps);
        report("excluded\tstep limit\t\t", "");
        exit(0);
    }
}

fn word() -> String {
    WORDS.with(|words| {
        let all = || {
            let mut text = String::new();
            std::io::stdin().read_to_string(&mut text).unwrap();
            text.split_whitespace().map(String::from).collect::<Vec<_>>().into_iter()
        };
        words.borrow_mut().get_or_insert_with(all).next().unwrap()
    })
}

pub fn read<T: Argument>() -> T {
    T::read()
}

fn members<T: Argument, All: FromIterator<T>>() -> All {
    (0..read::<usize>()).map(|_| T::read()).collect()
}

pub trait Argument {
    fn read() -> Self;
}

macro_rules! arguments {
    ($($([$($generics:tt)*] $type:ty),+ => $made:expr;)*) => {
        $($(impl<$($generics)*> Argument for $type { fn read() -> Self { $made } })+)*
    };
}

arguments! {
    [] i8, [] i16, [] i32, [] i64, [] i128, [] isize, [] f32, [] f64 => word().parse().unwrap();
    [] u8, [] u16, [] u32, [] u64, [] u128, [] usize => word().parse().unwrap();
    [] bool => word() == "1";
    [] char => char::from_u32(read()).unwrap();
    [] String => members::<char, _>();
    [T: Argument] Vec<T>, [T: Argument] VecDeque<T>, [T: Argument] LinkedList<T> => members();
    [T: Argument + Eq + Hash] HashSet<T>, [T: Argument + Ord] BTreeSet<T> => members();
    [K: Argument + Eq + Hash, V: Argument] HashMap<K, V>, [K: Argument + Ord, V: Argument] BTreeMap<K, V> => members();
    [T: Argument, const N: usize] [T; N] => read::<Vec<T>>().try_into().ok().unwrap();
    [T: Argument] Option<T> => read::<Vec<T>>().pop();
    ['a] &'a str => Box::leak(read::<String>().into_boxed_str());
    ['a, T: Argument] &'a [T], ['a, T: Argument] &'a mut [T] => read::<Vec<T>>().leak();
    ['a, T: Argument] &'a T, ['a, T: Argument] &'a mut T => Box::leak(Box::new(T::read()));
    [A: Argument] (A,) => (read(),);
    [A: Argument, B: Argument] (A, B) => (read(), read());
    [A: Argument, B: Argument, C: Argument] (A, B, C) => (read(), read(), read());
    [A: Argument, B: Argument, C: Argument, D: Argument] (A, B, C, D) => (read(), read(), read(), read());
}
