package fairlane;

import java.util.concurrent.Phaser;

/** A point that every instance must reach. The last to come runs the action, and then all go on. */
final class Barrier {
    private final Phaser phaser;

    Barrier(int instances, Runnable action) {
        phaser = new Phaser(instances) {
            @Override
            protected boolean onAdvance(int phase, int parties) {
                action.run();
                return true;
            }
        };
    }

    void await() {
        phaser.arriveAndAwaitAdvance();
    }
}
