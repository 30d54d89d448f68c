module fairlane/relay

go 1.21
