package fuse

import "golang.org/x/sys/unix"

// useHugePages is advice, which a kernel may decline.
func useHugePages(block []byte) { _ = unix.Madvise(block, unix.MADV_HUGEPAGE) }
