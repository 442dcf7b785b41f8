// Other people's files: safetensors, and the two containers of torch.save. gopickle's own reader of those is not
// used, because it takes a short read for a whole one and checks no CRC: a damaged file would give wrong weights.

package exchange

import (
	"archive/zip"
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/big"
	"path"
	"slices"

	"github.com/nlpodyssey/gopickle/types"

	"cate/internal/safetensors"
	"cate/internal/tensor"
)

// checkpoint is a state dict, and the text that came with it: metadata, or the strings beside it in a pickle.
type checkpoint struct {
	tensors tensor.Named
	text    map[string]string
}

// wrappers are the keys under which training scripts keep the state dict.
var wrappers = []string{"model_state", "state_dict", "model_state_dict", "model"}

var errPlainPickle = errors.New("a plain pickle, such as a Caffe2 model: only what torch.save writes can be imported")

func readCheckpoint(file *io.SectionReader) (c checkpoint, err error) {
	start := make([]byte, 9)
	_, _ = file.ReadAt(start, 0) // what cannot be read matches nothing below
	t := torchFile{storages: map[string]*storage{}, budget: 16 * float64(file.Size())}
	var top any
	switch {
	case start[8] == '{':
		c.tensors, c.text, err = safetensors.Read(file)
		return c, err
	case bytes.HasPrefix(start, []byte("PK")):
		top, err = t.readZip(file)
	case start[0] == 0x80:
		top, err = t.readLegacy(file)
	default:
		return c, errors.New("neither a safetensors file nor one from torch.save")
	}
	if errors.Is(err, errPlainPickle) {
		return c, err
	}
	if err != nil {
		return c, fmt.Errorf("cut short, damaged or not from torch.save: %.200w", err)
	}
	return t.stateDict(entries(top))
}

// torchFile is the reading of one file from torch.save: a pickle, and the storages that its tensors are views of.
type torchFile struct {
	storages map[string]*storage

	// budget is the bytes that may still be allocated, so that a small file cannot fill the memory. It is a float
	// because a float cannot overflow into a small number.
	budget float64
}

func (t *torchFile) spend(bytes float64) error {
	t.budget -= bytes
	if possible := bytes >= 0 && t.budget >= 0; !possible { // NaN is not possible either
		return errors.New("its size is impossible")
	}
	return nil
}

// readZip reads today's format: FOLDER/data.pkl, and FOLDER/data/KEY for each storage.
func (t *torchFile) readZip(file *io.SectionReader) (any, error) {
	archive, err := zip.NewReader(file, file.Size())
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(archive.File, func(f *zip.File) bool { return path.Base(f.Name) == "data.pkl" })
	if i < 0 {
		return nil, errors.New("the archive has no data.pkl")
	}
	for _, f := range archive.File {
		if err := t.spend(float64(f.UncompressedSize64)); err != nil {
			return nil, err
		}
	}
	pickled, err := fs.ReadFile(archive, archive.File[i].Name)
	if err != nil {
		return nil, err
	}
	top, err := t.unpickle(bytes.NewReader(pickled))
	if err != nil {
		return nil, err
	}
	folder := path.Dir(archive.File[i].Name)
	for key, s := range t.storages {
		if s.data, err = fs.ReadFile(archive, path.Join(folder, "data", key)); err != nil {
			return nil, err
		}
	}
	return top, nil
}

// readLegacy reads the format of PyTorch before 1.6. Five pickles (a magic number, a version, facts about the
// system, the object and the storages' keys) are followed by each storage's length and elements.
func (t *torchFile) readLegacy(file io.Reader) (_ any, err error) {
	r, pickles := bufio.NewReader(file), [5]any{}
	for i := range pickles {
		if pickles[i], err = t.unpickle(r); err != nil {
			return nil, err
		}
		if _, magic := pickles[0].(*big.Int); !magic {
			return nil, errPlainPickle
		}
	}
	keys, ok := pickles[4].(*types.List)
	if !ok {
		return nil, errors.New("it has no list of storages")
	}
	for _, item := range *keys {
		key, _ := item.(string)
		s, count := t.storages[key], int64(0)
		if s == nil || s.size == 0 {
			return nil, fmt.Errorf("the storage %q is of an unknown type", key)
		}
		if err := binary.Read(r, le, &count); err != nil {
			return nil, err
		}
		if err := t.spend(float64(count) * float64(s.size)); err != nil {
			return nil, err
		}
		s.data = make([]byte, int(count)*s.size)
		if _, err := io.ReadFull(r, s.data); err != nil {
			return nil, err
		}
	}
	return pickles[3], nil
}

// stateDict finds the tensors in what was saved.
func (t *torchFile) stateDict(saved map[string]any) (c checkpoint, err error) {
	c = checkpoint{tensor.Named{}, map[string]string{}}
	for name, value := range saved {
		if text, ok := value.(string); ok {
			c.text[name] = text
		}
	}
	if i := slices.IndexFunc(wrappers, func(key string) bool { return len(entries(saved[key])) > 0 }); i >= 0 {
		saved = entries(saved[wrappers[i]])
	}
	for name, value := range saved {
		if v, ok := value.(view); ok {
			if c.tensors[name], err = t.gather(v); err != nil {
				return c, fmt.Errorf("the tensor %s: %w", name, err)
			}
		}
	}
	if len(c.tensors) == 0 {
		const advice = "save model.state_dict(), not the model"
		return c, fmt.Errorf("no state dict at the top or under any of %q: %s", wrappers, advice)
	}
	return c, nil
}
