// Mcpb packs a built meshbridge as an MCP bundle, for Claude Desktop. GoReleaser
// runs it from the checkout for each target, since a manifest can't choose by processor.
package main

import (
	"archive/zip"
	"bytes"
	_ "embed"
	"errors"
	"io/fs"
	"log"
	"os"
	"text/template"
	"time"
)

//go:embed manifest.json
var manifestLayout string

func main() {
	log.SetFlags(0)
	if len(os.Args) != 5 {
		log.Fatal("usage: mcpb VERSION GOOS BINARY BUNDLE")
	}
	if err := pack(os.Args[1], os.Args[2], os.Args[3], os.Args[4]); err != nil {
		log.Fatal(err)
	}
}

func pack(version, system, binary, bundle string) error {
	target := struct{ Version, Platform, Program string }{version, system, "server/meshbridge"}
	if system == "windows" {
		target.Platform, target.Program = "win32", target.Program+".exe"
	}
	var manifest, packed bytes.Buffer
	manifestErr := template.Must(template.New("").Parse(manifestLayout)).Execute(&manifest, target)
	program, programErr := os.ReadFile(binary)
	built, statErr := os.Stat(binary)
	licence, licenceErr := os.ReadFile("LICENSE")
	if err := errors.Join(manifestErr, programErr, statErr, licenceErr); err != nil {
		return err
	}
	archive, date := zip.NewWriter(&packed), built.ModTime().UTC()
	err := errors.Join(
		add(archive, "manifest.json", 0o644, date, manifest.Bytes()),
		add(archive, "LICENSE", 0o644, date, licence),
		add(archive, target.Program, 0o755, date, program),
		archive.Close(),
	)
	if err != nil {
		return err
	}
	return os.WriteFile(bundle, packed.Bytes(), 0o644)
}

func add(archive *zip.Writer, name string, mode fs.FileMode, date time.Time, content []byte) error {
	header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: date}
	header.SetMode(mode)
	file, err := archive.CreateHeader(header)
	if err == nil {
		_, err = file.Write(content)
	}
	return err
}
