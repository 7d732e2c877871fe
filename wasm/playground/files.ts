/** A JavaScript string cannot be much longer, and the engine has 4 GB in all. */
const maxBytes = 256 << 20;
const mostInFolder = 500;

export interface Dropped {
  /** Its path, if it came in a folder. */
  name: string;
  file: File;
}

/** Its message is the name of a file that holds no text, such as a picture. */
export class NotText extends Error {}

/** Reads a file as UTF-8 or, after a byte order mark such as PowerShell writes, as UTF-16. */
export async function readText(file: File): Promise<string> {
  if (file.size > maxBytes) throw new Error(`${file.name}: > ${maxBytes >> 20} MiB`);
  if (file.type.startsWith("image/")) throw new NotText(file.name);
  const bytes = new Uint8Array(await file.arrayBuffer());
  const encoding = bytes[0] === 0xff && bytes[1] === 0xfe ? "utf-16le" : bytes[0] === 0xfe && bytes[1] === 0xff ? "utf-16be" : "utf-8";
  try {
    // The editor has one kind of line ending.
    return new TextDecoder(encoding, { fatal: true }).decode(bytes).replaceAll(/\r\n?/g, "\n");
  } catch {
    throw new NotText(file.name);
  }
}

const isHidden = (path: string) => /(^|\/)\./.test(path);

/** Of a folder only the manifests and the scripts count, in the order of their paths. */
function fromFolder(files: Dropped[]): Dropped[] {
  const wanted = files.filter(({ name }) => !isHidden(name) && /\.(ya?ml|json|sh)$/.test(name));
  if (wanted.length > mostInFolder) throw new Error(`${wanted.length} > ${mostInFolder}`);
  return wanted.sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** Returns the files that were chosen in a picker, one by one or as a folder. */
export async function picked(list: FileList | null): Promise<Dropped[]> {
  const files = await Promise.resolve([...(list ?? [])].map((file) => ({ name: file.webkitRelativePath || file.name, file })));
  return files.some(({ file }) => file.webkitRelativePath) ? fromFolder(files) : files;
}

async function walk(entry: FileSystemEntry): Promise<Dropped[]> {
  if (isHidden(entry.name)) return [];
  if (entry.isFile) return [{ name: entry.fullPath.slice(1), file: await new Promise((entry as FileSystemFileEntry).file.bind(entry)) }];
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const files: Dropped[] = [];
  for (let some; (some = await new Promise(reader.readEntries.bind(reader))).length > 0;) files.push(...(await Promise.all(some.map(walk))).flat());
  return files;
}

/** Returns the files of a drop, with those in its folders. It must be called during the event. */
export async function dropped({ items }: DataTransfer): Promise<Dropped[]> {
  const parts = [...items].map(async (item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    return entry?.isDirectory ? fromFolder(await walk(entry)) : file ? [{ name: file.name, file }] : [];
  });
  return (await Promise.all(parts)).flat();
}

export function saveFile(name: string, text: string): void {
  const link = document.createElement("a");
  link.download = name;
  link.href = URL.createObjectURL(new Blob([text], { type: "text/plain" }));
  link.click();
  setTimeout(() => {
    URL.revokeObjectURL(link.href);
  }, 60_000);
}
