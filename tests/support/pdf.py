"""Reading PDFs with Poppler."""

import shutil
import subprocess

import pytest

requires_poppler = pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs Poppler")


def list_pdf_fonts(data):
    """Return whether each font is embedded, by font name."""
    output = subprocess.run(["pdffonts", "-"], input=data, capture_output=True, check=True).stdout.decode()
    return {columns[0].split("+")[-1]: columns[-5] == "yes" for columns in map(str.split, output.splitlines()[2:])}


def extract_pdf_text(data):
    return subprocess.run(
        ["pdftotext", "-layout", "-", "-"], input=data, capture_output=True, check=True
    ).stdout.decode()
