//! Records which crate release and compiler went into the binary: neither can be asked at run time.

use std::{env, fs, process::Command};

fn main() {
    println!("cargo:rerun-if-changed=Cargo.lock");
    let lock = fs::read_to_string("Cargo.lock").expect("Cargo.lock is readable");
    let (version, rest) = lock
        .split_once("name = \"rdkafka\"\nversion = \"")
        .and_then(|(_, rest)| rest.split_once("\"\n"))
        .expect("Cargo.lock names rdkafka");
    println!("cargo:rustc-env=RDKAFKA_VERSION={version}");
    println!("cargo:rustc-check-cfg=cfg(callbacks_get_consumer)");
    if version.split('.').map(|part| part.parse().unwrap_or(0)).ge([0, 37]) {
        println!("cargo:rustc-cfg=callbacks_get_consumer");
    }

    // Only a crate from a path has no `source` in the lock file.
    let manifest = fs::read_to_string("Cargo.toml").expect("Cargo.toml is readable");
    let dependency =
        manifest.lines().find(|line| line.starts_with("rdkafka = ") && !rest.starts_with("source"));
    println!(
        "cargo:rustc-env=RDKAFKA_PATH={}",
        dependency.and_then(|line| line.split('"').nth(1)).unwrap_or("")
    );

    let rustc = env::var("RUSTC").expect("cargo names the compiler");
    let output = Command::new(rustc).arg("--version").output().expect("rustc runs");
    println!("cargo:rustc-env=COMPILER={}", String::from_utf8_lossy(&output.stdout).trim());
}
