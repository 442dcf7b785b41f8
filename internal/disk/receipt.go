// How cate knows its own outputs again, with nothing added to their bytes or their folders.

package disk

import (
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

const (
	receiptAttribute = "user.cate.output.v1"
	receiptsDir      = "outputs.v1" // in the cache
)

// A receipt is a digest of an output's kind and bytes. It is kept in two places, and either is enough. An extended
// attribute of the file outlasts the cache. An empty file of that name in the cache serves for copies, and on file
// systems that have no such attributes.
type receipt string

// A tally works out the receipt of what is written to it.
type tally struct{ hash.Hash }

func newTally(kind string) tally {
	t := tally{sha256.New()}
	_, _ = io.WriteString(t, kind+"\x00") // a Hash does not fail
	return t
}

func (t tally) receipt() receipt { return receipt(hex.EncodeToString(t.Sum(nil))) }

// receiptOf gives the receipt that the file at path has if it is an output of that kind.
func receiptOf(kind, path string) (receipt, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	t := newTally(kind)
	_, err = io.Copy(t, file)
	return t.receipt(), err
}

// keep stores the receipt of the file at path. Where neither place takes it, replacing the file will need Force.
func (r receipt) keep(path string) {
	_ = unix.Setxattr(path, receiptAttribute, []byte(r), 0)
	if entry, err := r.inCache(); err == nil {
		_ = os.MkdirAll(filepath.Dir(entry), 0o777)
		_ = os.WriteFile(entry, nil, 0o666)
	}
}

func (r receipt) isKept(path string) bool {
	attribute := make([]byte, len(r))
	if _, err := unix.Getxattr(path, receiptAttribute, attribute); err == nil && receipt(attribute) == r {
		return true
	}
	entry, err := r.inCache()
	if err != nil {
		return false
	}
	_, err = os.Stat(entry)
	return err == nil
}

func (r receipt) inCache() (string, error) {
	dir, err := CacheDir()
	return filepath.Join(dir, receiptsDir, string(r)), err
}
