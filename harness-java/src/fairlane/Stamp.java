package fairlane;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;

/** Where a record carries its due time, instance and sequence, and how those 16 bytes are laid out. */
enum Stamp {
    NONE,
    PREFIX,
    HEADER;

    static final int SIZE = 16;
    static final String HEADER_NAME = "fl";
    static final long SEQUENCE_MASK = 0xFFFF_FFFFL;

    private static final VarHandle LONGS = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.BIG_ENDIAN);

    static void write(byte[] target, long dueNs, int instance, long sequence) {
        LONGS.set(target, 0, dueNs);
        LONGS.set(target, Long.BYTES, record(instance, sequence));
    }

    /** One number for the instance and the sequence. */
    static long record(int instance, long sequence) {
        return (long) instance << Integer.SIZE | sequence & SEQUENCE_MASK;
    }

    static long record(byte[] stamp) {
        return (long) LONGS.get(stamp, Long.BYTES);
    }

    static long dueNs(byte[] stamp) {
        return (long) LONGS.get(stamp, 0);
    }

    static long sequence(byte[] stamp) {
        return record(stamp) & SEQUENCE_MASK;
    }
}
