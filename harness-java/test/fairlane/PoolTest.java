package fairlane;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

final class PoolTest {
    private static final byte[] FILE = {-1, -1, -1, -1, 0, 0, 0, 2, 'h', 'i', 0, 0, 0, 0, 0, 0, 0, 0};

    @TempDir
    Path folder;

    @Test
    void aMissingKeyDiffersFromAnEmptyOneAndTheHashIsTheFiles() throws Exception {
        Pool pool = Pool.load(Files.write(folder.resolve("pool"), FILE), 0);
        assertArrayEquals(new byte[][] {null, {}}, pool.keys());
        assertArrayEquals(new byte[][] {{'h', 'i'}, {}}, pool.values());
        assertEquals(HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(FILE)), pool.sha256());
    }

    @Test
    void aFileThatIsCutShortIsRefused() throws Exception {
        Path file = Files.write(folder.resolve("pool"), Arrays.copyOf(FILE, 9));
        assertThrows(HarnessException.class, () -> Pool.load(file, 0));
    }

    @ParameterizedTest
    @CsvSource({"0, 61", "100, 61", "102400, 10", "15728640, 1"})
    void aRunIs61RecordsOrAMebibyte(int size, int length) {
        byte[] value = new byte[size];
        assertEquals(length, new Pool(new byte[2][], new byte[][] {value, value}, List.of()).runLength());
    }
}
