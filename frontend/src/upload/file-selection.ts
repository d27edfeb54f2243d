/** Collects the files of a file input or a drop, each with a unique relative path. */

export interface SelectedFile {
  path: string;
  file: File;
}

export function getInputFiles(input: HTMLInputElement): SelectedFile[] {
  return makePathsUnique(
    [...(input.files ?? [])].map((file) => ({ path: file.webkitRelativePath || file.name, file })),
  );
}

export async function getDroppedFiles({ items, files }: DataTransfer): Promise<SelectedFile[]> {
  const entries = [...items].flatMap((item) => item.webkitGetAsEntry() ?? []);
  if (!entries.length) return makePathsUnique([...files].map((file) => ({ path: file.name, file })));
  return makePathsUnique((await Promise.all(entries.map(walkEntry))).flat());
}

async function walkEntry(entry: FileSystemEntry): Promise<SelectedFile[]> {
  if (entry.isFile) {
    const file = await new Promise<File>((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject));
    return [{ path: entry.fullPath.slice(1), file }];
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const filesByChild: SelectedFile[][] = [];
  for (;;) {
    // readEntries returns at most 100 entries per call.
    const children = await new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
    if (!children.length) return filesByChild.flat();
    filesByChild.push(...(await Promise.all(children.map(walkEntry))));
  }
}

/** Files dropped from search results can share a name. Each repeat gets a numbered directory. */
function makePathsUnique(files: SelectedFile[]): SelectedFile[] {
  const pathCounts = new Map<string, number>();
  return files.map(({ path, file }) => {
    const count = pathCounts.get(path.toLowerCase()) ?? 0;
    pathCounts.set(path.toLowerCase(), count + 1);
    return { path: count ? `${count}/${path}` : path, file };
  });
}
