// Other people's files: safetensors, and the three containers of torch.save. gopickle's own reader of those is not
// used, because it takes a short read for a whole one and checks no CRC: a damaged file would give wrong weights.

package exchange

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/big"
	"os"
	"path"
	"slices"

	"cate/internal/engine"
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

var (
	errPlainPickle = errors.New("a plain pickle, such as a Caffe2 model: only what torch.save writes can be imported")
	errTorchScript = errors.New("a TorchScript program: load it in PyTorch, and save its state_dict()")
	errImpossible  = errors.New("its size is impossible")
)

// readingMemory is the most bytes that reading a file of weights may take.
func readingMemory() int64 { return engine.HostMemory() / 2 }

func openCheckpoint(path string) (checkpoint, error) {
	file, err := os.Open(path)
	if err != nil {
		return checkpoint{}, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return checkpoint{}, err
	}
	c, err := readCheckpoint(io.NewSectionReader(file, 0, info.Size()), readingMemory())
	if err != nil {
		return c, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

// readCheckpoint takes at most about so many bytes of memory.
func readCheckpoint(file *io.SectionReader, memory int64) (c checkpoint, err error) {
	const tarMagicAt = 257
	const copies = 3 // the file's own bytes, and floats that may be twice as wide
	if err := engine.CheckMemory("reading it", copies*file.Size(), memory); err != nil {
		return c, err
	}
	start := make([]byte, 512)
	_, _ = file.ReadAt(start, 0) // what cannot be read matches nothing below
	t := &torchFile{storages: map[string]*storage{}, budget: float64(min(16*file.Size()+64<<20, memory))}
	var container func(*io.SectionReader) (any, error)
	switch {
	case start[8] == '{':
		c.tensors, c.text, err = safetensors.Read(file)
		return c, err
	case bytes.HasPrefix(start, []byte("PK")):
		container = t.readZip
	case start[0] == 0x80:
		container = t.readLegacy
	case bytes.HasPrefix(start[tarMagicAt:], []byte("ustar")):
		container = t.readTar
	default:
		return c, errors.New("neither a safetensors file nor one from torch.save")
	}
	top, err := readTorch(file, container)
	if errors.Is(err, errPlainPickle) || errors.Is(err, errTorchScript) {
		return c, err
	}
	if err != nil {
		return c, fmt.Errorf("cut short, damaged or not from torch.save: %.200w", err)
	}
	return t.stateDict(entries(top))
}

// readTorch returns the object that was saved.
func readTorch(file *io.SectionReader, container func(*io.SectionReader) (any, error)) (top any, err error) {
	defer func() { // on a damaged file gopickle may panic, and so may this package's type assertions
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	return container(file)
}

// torchFile is the reading of one file from torch.save: a pickle, and the storages that its tensors are views of.
type torchFile struct {
	storages map[string]*storage

	// budget is the bytes that may still be allocated beyond the file's own, so that a small file cannot fill the
	// memory. It is a float because a float cannot overflow into a small number.
	budget float64
}

func (t *torchFile) spend(bytes float64) error {
	t.budget -= bytes
	if possible := bytes >= 0 && t.budget >= 0; !possible { // NaN is not possible either
		return errImpossible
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
	folder := path.Dir(archive.File[i].Name)
	member := func(name string) ([]byte, error) { return readMember(archive, path.Join(folder, name), file.Size()) }
	if _, err := fs.Stat(archive, path.Join(folder, "constants.pkl")); err == nil {
		return nil, errTorchScript
	}
	pickled, err := member("data.pkl")
	if err != nil {
		return nil, err
	}
	section := io.NewSectionReader(bytes.NewReader(pickled), 0, int64(len(pickled)))
	top, err := t.unpickle(newStream(section), t.storageFor)
	if err != nil {
		return nil, err
	}
	order, err := member("byteorder")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for key, s := range t.storages {
		if s.data, err = member("data/" + key); err != nil {
			return nil, err
		}
		if string(order) == "big" && s.decode != nil {
			for value := range slices.Chunk(s.data, s.size) {
				slices.Reverse(value)
			}
		}
	}
	return top, nil
}

// readMember reads a file in an archive. Beyond the archive's own size, it takes memory only as bytes arrive.
func readMember(archive fs.FS, name string, archiveSize int64) ([]byte, error) {
	file, err := archive.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	data := bytes.NewBuffer(make([]byte, 0, min(info.Size(), archiveSize)+bytes.MinRead))
	_, err = data.ReadFrom(file)
	return data.Bytes(), err
}

// readLegacy reads the format of PyTorch before 1.6. Five pickles (a magic number, a version, facts about the
// system, the object and the storages' keys) are followed by each storage's length and elements.
func (t *torchFile) readLegacy(file *io.SectionReader) (_ any, err error) {
	s, pickles := newStream(file), [5]any{}
	for i := range pickles {
		if pickles[i], err = t.unpickle(s, t.storageFor); err != nil {
			return nil, err
		}
		if _, magic := pickles[0].(*big.Int); !magic {
			return nil, errPlainPickle
		}
	}
	for _, item := range items(pickles[4]) {
		key, _ := item.(string)
		if t.storages[key] == nil {
			return nil, fmt.Errorf("nothing refers to the storage %q", key)
		}
		if err := t.storages[key].read(s); err != nil {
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
	names := slices.Sorted(maps.Keys(saved))
	for _, name := range names {
		v, ok := saved[name].(*view)
		if !ok {
			continue
		}
		err = v.check()
		if err == nil {
			c.tensors[name], err = t.gather(v)
		} else if !mayBeNeeded(name) { // as of a counter or a mask, only its name matters
			c.tensors[name], err = tensor.Tensor{}, nil
		}
		if err != nil {
			return c, fmt.Errorf("the tensor %s: %w", name, err)
		}
	}
	if len(c.tensors) == 0 {
		advice := "save model.state_dict(), not the model"
		if len(names) > 0 {
			advice = fmt.Sprintf("it holds %.40q; %s", names[:min(len(names), 10)], advice)
		}
		return c, fmt.Errorf("no state dict at the top or under any of %q: %s", wrappers, advice)
	}
	return c, nil
}
