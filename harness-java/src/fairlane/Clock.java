package fairlane;

import java.util.concurrent.locks.LockSupport;

/** Sleeping, to a finer grain than Thread.sleep has on JDK 17. */
final class Clock {
    private Clock() {}

    /** Can end early, as when the thread is unparked. */
    static void sleep(long nanos) {
        // An interrupt that came too late for a blocked send would otherwise turn every sleep into a spin.
        Thread.interrupted();
        LockSupport.parkNanos(nanos);
    }
}
