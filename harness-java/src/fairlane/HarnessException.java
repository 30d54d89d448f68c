package fairlane;

/** A fault whose text says it all, with no stack trace. */
final class HarnessException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    HarnessException(String message) {
        super(message);
    }
}
