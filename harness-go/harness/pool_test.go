package harness

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"testing"
)

func TestAMissingKeyDiffersFromAnEmptyOneAndTheHashIsTheFiles(t *testing.T) {
	file, path := []byte("\xff\xff\xff\xff\x00\x00\x00\x02hi\x00\x00\x00\x00\x00\x00\x00\x00"), filepath.Join(t.TempDir(), "pool")
	if err := os.WriteFile(path, file, 0o600); err != nil {
		t.Fatal(err)
	}
	loaded := loadPool(path, nil)
	if want := (pool{{nil, []byte("hi"), nil}, {[]byte{}, []byte{}, nil}}); !reflect.DeepEqual(loaded, want) {
		t.Errorf("loaded %#v, want %#v", loaded, want)
	}
	if want := fmt.Sprintf("%x", sha256.Sum256(file)); loaded.sha256() != want {
		t.Errorf("hash %s, want %s", loaded.sha256(), want)
	}
}

func TestARunIs61RecordsOrAMebibyte(t *testing.T) {
	for size, want := range map[int]int64{0: 61, 100: 61, 100 << 10: 10, 15 << 20: 1} {
		each := entry{value: make([]byte, size)}
		if length := (pool{each, each}).runLength(); length != want {
			t.Errorf("values of %d bytes: %d records, want %d", size, length, want)
		}
	}
}
