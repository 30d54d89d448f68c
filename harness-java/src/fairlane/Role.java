package fairlane;

import java.util.List;
import java.util.Map;

/** Producers or consumers, as a session sees them. */
interface Role {
    Window window();

    Map<String, Latencies> histograms();

    List<? extends Loop> loops();

    Map<String, String> effective();

    /** Must not block: its caller also watches for the end of input. */
    void handle(Message message);

    /** Called at every tick. */
    default void watch() {}

    Map<String, Object> counts();

    /** The fields of {@code done} that only this role has. */
    default Map<String, Object> outcome() {
        return Map.of();
    }

    /** One instance. {@code connect} and {@code run} are called on its own thread, the rest on others. */
    interface Loop {
        Client connect() throws InterruptedException;

        void run() throws InterruptedException;

        /** Comes before {@code stop}, in a deploy. */
        default void leave() {}

        void stop();

        boolean drained();

        Window.Tally tally();
    }
}
