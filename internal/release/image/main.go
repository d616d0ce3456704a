// Image packs a Linux binary of labhand into a container image that docker load reads. It needs no Docker.
//
// Usage: image BINARY ARCH TAG OUTPUT
package main

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"log"
	"os"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

const (
	uid = 65532
	// roots are taken from the machine that builds the image.
	roots = "/etc/ssl/certs/ca-certificates.crt"
)

func main() {
	if len(os.Args) != 5 {
		log.Fatal("usage: image BINARY ARCH TAG OUTPUT")
	}
	if err := build(os.Args[1], os.Args[2], os.Args[3], os.Args[4]); err != nil {
		log.Fatal(err)
	}
}

func files(binary string) ([]byte, error) {
	program, err := os.ReadFile(binary)
	certificates, rootsErr := os.ReadFile(roots)
	var archive bytes.Buffer
	out := tar.NewWriter(&archive)
	for _, file := range []struct {
		tar.Header
		data []byte
	}{
		{tar.Header{Name: "tmp/", Typeflag: tar.TypeDir, Mode: 0o1777}, nil},
		{tar.Header{Name: "var/lib/labhand/", Typeflag: tar.TypeDir, Mode: 0o700, Uid: uid, Gid: uid}, nil},
		{tar.Header{Name: "etc/passwd", Mode: 0o644}, []byte("labhand:x:65532:65532::/var/lib/labhand:/nonexistent\n")},
		{tar.Header{Name: roots[1:], Mode: 0o644}, certificates},
		{tar.Header{Name: "usr/bin/labhand", Mode: 0o755}, program},
	} {
		file.Size = int64(len(file.data))
		headerErr := out.WriteHeader(&file.Header)
		_, writeErr := out.Write(file.data)
		err = errors.Join(err, headerErr, writeErr)
	}
	err = errors.Join(err, rootsErr, out.Close())
	return archive.Bytes(), err
}

func build(binary, arch, tag, output string) error {
	archive, err := files(binary)
	reference, tagErr := name.NewTag(tag)
	layer, layerErr := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive)), nil })
	image, configErr := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: arch, RootFS: v1.RootFS{Type: "layers"}, Config: v1.Config{
		User: "65532:65532", Entrypoint: []string{"/usr/bin/labhand"}, Cmd: []string{"serve", "--listen", ":8750"},
		Env:          []string{"PATH=/usr/bin", "HOME=/var/lib/labhand", "LABHAND_STATE_DIR=/var/lib/labhand"},
		ExposedPorts: map[string]struct{}{"8750/tcp": {}}, Volumes: map[string]struct{}{"/var/lib/labhand": {}},
	}})
	if err = errors.Join(err, tagErr, layerErr, configErr); err != nil {
		return err
	}
	if image, err = mutate.AppendLayers(image, layer); err != nil {
		return err
	}
	return tarball.WriteToFile(output, reference, image)
}
