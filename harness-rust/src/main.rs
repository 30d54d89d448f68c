fn main() {
    if std::env::args().nth(1).as_deref() == Some("--versions") {
        println!("{}", fairlane_harness::versions("rdkafka"));
    } else {
        fairlane_harness::run();
    }
}
