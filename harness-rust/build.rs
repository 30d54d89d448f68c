//! Records which crate release and compiler went into the binary: neither can be asked at run time.

use std::{env, fs, process::Command};

fn main() {
    println!("cargo:rerun-if-changed=Cargo.lock");
    let lock = fs::read_to_string("Cargo.lock").expect("Cargo.lock is readable");
    let version = lock
        .split_once("name = \"rdkafka\"\nversion = \"")
        .and_then(|(_, rest)| rest.split('"').next())
        .expect("Cargo.lock names rdkafka");
    println!("cargo:rustc-env=RDKAFKA_VERSION={version}");

    let rustc = env::var("RUSTC").expect("cargo names the compiler");
    let output = Command::new(rustc).arg("--version").output().expect("rustc runs");
    println!("cargo:rustc-env=COMPILER={}", String::from_utf8_lossy(&output.stdout).trim());
}
