// The two files that hold the catalogue.

package index

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"cate/internal/disk"
)

// catalogueFiles have the same contents, so that damage to one loses nothing. They are written and tried in this order.
var catalogueFiles = []string{"catalogue.gob", "catalogue-copy.gob"}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(data []byte) uint32 { return crc32.Checksum(data, castagnoli) }

func emptyCatalogue(h Header) catalogue { return catalogue{Made: h, Sum: make([]float64, h.Width)} }

// write replaces each of the files in turn.
func (c *catalogue) write(dir string) error {
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(c); err != nil {
		return err
	}
	data := binary.LittleEndian.AppendUint32(encoded.Bytes(), checksum(encoded.Bytes()))
	for _, name := range catalogueFiles {
		if err := disk.WriteBytes(filepath.Join(dir, name), data); err != nil {
			return err
		}
	}
	return nil
}

// readCatalogue reads one of the files. The error is a [disk.ErrDamaged] unless the file cannot be read at all.
func readCatalogue(path string) (c catalogue, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return c, err
	}
	end := len(data) - crc32.Size
	if end < 0 || checksum(data[:end]) != binary.LittleEndian.Uint32(data[end:]) {
		return c, disk.ErrDamaged
	}
	err = gob.NewDecoder(bytes.NewReader(data)).Decode(&c)
	if err != nil || !c.isSound() || len(c.Checksums) != c.Rows {
		return c, disk.ErrDamaged
	}
	return c, nil
}

// readEither gives the first sound catalogue, and names the files that it passed over. If there is none, the error is
// an [fs.ErrNotExist] where both are absent, and otherwise a [disk.ErrDamaged].
func readEither(dir string) (c catalogue, passed []string, err error) {
	none := fs.ErrNotExist
	for i, name := range catalogueFiles {
		c, err = readCatalogue(filepath.Join(dir, name))
		if errors.Is(err, disk.ErrDamaged) {
			none = err
		} else if !errors.Is(err, fs.ErrNotExist) {
			return c, slices.Clone(catalogueFiles[:i]), err
		}
	}
	return catalogue{}, nil, none
}

func (c *catalogue) isSound() bool {
	outOfRange := func(f file) bool {
		noCollection := f.Collection < 0 || f.Collection >= len(c.Collections)
		return noCollection || f.First < 0 || f.Rows < 0 || f.Rows > c.Rows-f.First
	}
	return c.Made.isSound() && len(c.Sum) == c.Made.Width && c.Rows >= 0 && !slices.ContainsFunc(c.Files, outOfRange)
}
