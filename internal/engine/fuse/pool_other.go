//go:build !linux

package fuse

func useHugePages([]byte) {}
