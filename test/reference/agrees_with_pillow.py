"""The classifier sees the pixels that Pillow, and so timm, would give it."""

import itertools
import struct
import zlib
from pathlib import Path

import numpy as np
from harness import ConvertTest, main
from PIL import Image, ImageOps
from safetensors.numpy import load_file


def noise(width: int, height: int) -> Image.Image:
    return Image.fromarray(np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8))


def preprocess(image: Image.Image) -> np.ndarray:
    width, height = (235 * side // min(image.size) for side in image.size)
    scaled = image.convert("RGB").resize((width, height), Image.Resampling.BICUBIC)
    left, top = round((width - 224) / 2), round((height - 224) / 2)
    pixels = np.asarray(scaled)[top : top + 224, left : left + 224] / 255
    return ((pixels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).transpose(2, 0, 1)


def orientation(code: int) -> Image.Exif:
    exif = Image.Exif()
    exif.endian = "<>"[code % 2]
    exif[0x112] = code
    return exif


def chunk(content: bytes) -> bytes:
    return struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))


def deep_png(width: int, height: int, colour_type: int, rows: bytes) -> bytes:
    """16 bits a sample, which Pillow does not write in colour."""
    header = struct.pack(">IIBBBBB", width, height, 16, colour_type, 0, 0, 0)
    chunks = [b"IHDR" + header, b"IDAT" + zlib.compress(rows), b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks))


class Agreement(ConvertTest):
    def assert_reads_as(self, path: Path, image: Image.Image, levels: float = 0.01) -> None:
        got = load_file(self.convert("photo", path))["photo"]
        np.testing.assert_allclose(got, preprocess(image), atol=levels / 255 / 0.224, rtol=0)

    def test_sizes(self) -> None:
        for size in [(451, 300), (300, 451), (235, 235), (1, 1), (3, 40), (1500, 1001)]:
            with self.subTest(size):
                noise(*size).save(self.folder / "a.png", compress_level=0)
                self.assert_reads_as(self.folder / "a.png", noise(*size))

    def test_png_colour_types(self) -> None:
        for mode in ["1", "L", "LA", "P", "RGBA"]:
            with self.subTest(mode):
                image = noise(90, 70).convert(mode)
                if mode.endswith("A"):
                    image.putalpha(noise(90, 70).convert("L"))
                image.save(self.folder / "a.png", transparency=3 if mode == "P" else None)
                self.assert_reads_as(self.folder / "a.png", image)

    def test_16_bit_png(self) -> None:
        for mode, colour_type in [("L", 0), ("RGB", 2), ("RGBA", 6)]:
            with self.subTest(mode):
                image = noise(90, 70).convert(mode)
                samples = (np.asarray(image).astype(np.uint16) * 256 + 99).astype(">u2")
                rows = b"".join(b"\0" + row.tobytes() for row in samples)
                (self.folder / "a.png").write_bytes(deep_png(90, 70, colour_type, rows))
                self.assert_reads_as(self.folder / "a.png", image)

    def test_jpeg(self) -> None:
        path = self.folder / "a.jpg"
        for mode, progressive in itertools.product(["RGB", "L"], [False, True]):
            with self.subTest(mode=mode, progressive=progressive):
                noise(301, 260).convert(mode).save(path, progressive=progressive)
                with Image.open(path) as image:
                    self.assert_reads_as(
                        path, image, levels=2
                    )  # Builds of libjpeg may round apart.

    def test_cmyk_jpeg(self) -> None:
        path = self.folder / "a.jpg"
        inks = np.random.default_rng(0).integers(0, 256, (70, 90, 4), np.uint8)
        Image.frombytes("CMYK", (90, 70), inks.tobytes()).save(path)
        plain = path.read_bytes()
        transform = plain.index(b"Adobe") + 11
        for stored_as, code in [("CMYK", b"\0"), ("YCCK", b"\2")]:
            path.write_bytes(plain[:transform] + code + plain[transform + 1 :])
            with self.subTest(stored_as), Image.open(path) as image:
                self.assert_reads_as(path, image, levels=2)

    def test_a_cameras_orientation(self) -> None:
        for name, code in itertools.product(["a.jpg", "a.png"], range(1, 9)):
            with self.subTest(name=name, code=code):
                path = self.folder / name
                noise(90, 70).save(path, exif=orientation(code))
                with Image.open(path) as image:
                    self.assert_reads_as(path, ImageOps.exif_transpose(image), levels=2)

    def test_what_follows_a_pngs_pixels(self) -> None:
        path = self.folder / "a.png"
        noise(90, 70).save(path)
        pixels, end = path.read_bytes()[:-12], chunk(b"IEND")
        exif = orientation(6).tobytes().removeprefix(b"Exif\0\0")
        path.write_bytes(pixels + chunk(b"eXIf" + exif) + end)
        self.assert_reads_as(path, noise(90, 70).transpose(Image.Transpose.ROTATE_270))
        block = orientation(6).tobytes()
        profile = f"Raw profile type exif\0\nexif\n{len(block):8}\n" + block.hex("\n", -9)
        path.write_bytes(pixels + chunk(b"tEXt" + profile.encode()) + end)
        self.assert_reads_as(path, noise(90, 70).transpose(Image.Transpose.ROTATE_270))
        for harmless in [b"", chunk(b"eXIf" + exif[:11]) + end]:
            path.write_bytes(pixels + harmless)
            self.assert_reads_as(path, noise(90, 70))

    def test_bad_files(self) -> None:
        for name, phrase in [("a.png", "cut off"), ("a.jpg", "Premature end")]:
            path = self.folder / name
            noise(90, 70).save(path)
            path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
            self.assertIn(phrase, self.refusal("photo", path))
        path = self.folder / "bad"
        self.assertIn("No such file", self.refusal("photo", path))
        self.assertIn("directory", self.refusal("photo", self.folder))
        for content, phrase in [(b"", "neither"), (deep_png(99_999, 99_999, 0, b""), "limit")]:
            path.write_bytes(content)
            self.assertIn(phrase, self.refusal("photo", path))


if __name__ == "__main__":
    main()
