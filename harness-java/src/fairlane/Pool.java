package fairlane;

import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.FileInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;

/** The payloads, in memory. A key can be null. Each of the job's headers has a value for every entry. */
record Pool(byte[][] keys, byte[][] values, List<List<byte[]>> headers) {
    /** Unpaced, one record in this many is timed. */
    static final int TIMED_EVERY = 61;

    private static final long RUN_BYTES = 1 << 20;
    private static final int NO_KEY = -1;

    static Pool load(Path path, int headerCount) {
        List<List<byte[]>> headers = new ArrayList<>();
        while (headers.size() < headerCount) {
            headers.add(new ArrayList<>());
        }
        List<byte[]> keys = new ArrayList<>();
        List<byte[]> values = new ArrayList<>();
        try (var file = new DataInputStream(new BufferedInputStream(new FileInputStream(path.toFile()), 1 << 16))) {
            long left = Files.size(path);
            while (left > 0) {
                int keyLength = file.readInt();
                byte[] key = keyLength == NO_KEY ? null : readField(file, keyLength, left);
                byte[] value = readField(file, file.readInt(), left);
                keys.add(key);
                values.add(value);
                left -= 2L * Integer.BYTES + length(key) + value.length;
                for (List<byte[]> header : headers) {
                    byte[] field = readField(file, file.readInt(), left);
                    header.add(field);
                    left -= Integer.BYTES + field.length;
                }
            }
        } catch (IOException error) {
            String why = error instanceof EOFException ? "an entry has a wrong length" : error.getMessage();
            throw new HarnessException("cannot read the pool " + path + ": " + why);
        }
        if (values.isEmpty()) {
            throw new HarnessException("the pool " + path + " is empty");
        }
        return new Pool(keys.toArray(new byte[0][]), values.toArray(new byte[0][]), headers);
    }

    static int length(byte[] field) {
        return field == null ? 0 : field.length;
    }

    int count() {
        return values.length;
    }

    int size(int entry) {
        return length(keys[entry]) + values[entry].length;
    }

    /** The most records that a producer sends before it looks for a new pace. */
    int runLength() {
        long bytes = 0;
        for (byte[] value : values) {
            bytes += value.length;
        }
        return (int) Math.max(1, Math.min(TIMED_EVERY, RUN_BYTES * count() / Math.max(bytes, 1)));
    }

    String sha256() throws NoSuchAlgorithmException {
        MessageDigest digest = MessageDigest.getInstance("SHA-256");
        ByteBuffer length = ByteBuffer.allocate(Integer.BYTES);
        for (int entry = 0; entry < count(); entry++) {
            hashField(digest, length, keys[entry]);
            hashField(digest, length, values[entry]);
            for (List<byte[]> header : headers) {
                hashField(digest, length, header.get(entry));
            }
        }
        return HexFormat.of().formatHex(digest.digest());
    }

    private static void hashField(MessageDigest digest, ByteBuffer length, byte[] field) {
        digest.update(length.putInt(0, field == null ? NO_KEY : field.length).array());
        if (field != null) {
            digest.update(field);
        }
    }

    private static byte[] readField(DataInputStream file, int length, long most) throws IOException {
        if (length < 0 || length > most) {
            throw new EOFException();
        }
        byte[] field = new byte[length];
        file.readFully(field);
        return field;
    }
}
