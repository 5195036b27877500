import { statIfAny, which } from "../../base/paths.ts";
import type { Settings } from "../../base/settings.ts";
import { runStep, say, SYSTEM_PATH } from "./run.ts";

export interface Package {
  /** Debian's name for it. */
  name: string;
  /** If this program is on the search path, the package is not needed, wherever the program came from. */
  program?: string;
  /** Homebrew's name for it, if a Mac needs it too. */
  brew?: string;
}

export const PACKAGES = {
  core: [
    { name: "bubblewrap", program: "bwrap" },
    { name: "socat", program: "socat" },
    { name: "ripgrep", program: "rg", brew: "ripgrep" },
    { name: "git", program: "git", brew: "git" },
    { name: "util-linux", program: "nsenter" },
    { name: "mount", program: "mount" },
    { name: "iproute2", program: "ip" },
  ],
  /** Needed only to fetch Swift, and to link against this machine's own C library. */
  toolchain: [
    { name: "debootstrap", program: "debootstrap" },
    { name: "debian-archive-keyring" },
    { name: "libc6-dev" },
    { name: "libstdc++-12-dev" },
  ],
  desktop: [
    { name: "at-spi2-core" },
    { name: "libdbus-1-3" },
    { name: "libxcb1" },
    { name: "libpng16-16" },
    { name: "libturbojpeg0" },
    { name: "libtesseract5" },
    { name: "tesseract-ocr-eng" },
    { name: "tesseract-ocr-rus" },
    { name: "tesseract-ocr-chi-sim" },
    { name: "libnotify-bin", program: "notify-send" },
  ],
  chrome: [
    { name: "chromium", program: "chromium" },
  ],
  package: [
    { name: "xz-utils", program: "xz", brew: "xz" },
  ],
  test: [
    { name: "xvfb" },
    { name: "dbus" },
    { name: "openbox" },
    { name: "x11-xkb-utils" },
    { name: "x11-xserver-utils" },
    { name: "mousepad" },
    { name: "galculator" },
    { name: "qt5ct" },
    { name: "xterm" },
    { name: "gtk-3-examples" },
    { name: "gtk-4-examples" },
    { name: "python3-gi" },
    { name: "gir1.2-gtk-3.0" },
    { name: "gir1.2-gtk-4.0" },
    { name: "python3-pyqt5" },
    { name: "python3-tk" },
    { name: "python3-pyatspi" },
    { name: "imagemagick" },
    { name: "tesseract-ocr" },
    { name: "adwaita-icon-theme" },
    { name: "librsvg2-common" },
    { name: "fonts-dejavu-core" },
    { name: "fonts-wqy-microhei" },
    { name: "python3", program: "python3" },
    { name: "vim", program: "vim" },
    { name: "less", program: "less" },
    { name: "procps", program: "ps" },
    { name: "curl", program: "curl" },
    { name: "python3-venv" },
    { name: "make", program: "make" },
    { name: "gcc", program: "cc" },
    { name: "libc6-dev" },
    { name: "perl", program: "perl" },
    { name: "openssh-server", program: "sshd" },
    { name: "openssh-client", program: "ssh" },
    { name: "shellcheck", program: "shellcheck" },
    { name: "black", program: "black" },
    { name: "flake8", program: "flake8" },
    { name: "mypy", program: "mypy" },
    { name: "nginx-light", program: "nginx" },
    { name: "openssl", program: "openssl" },
    { name: "jupyter-notebook", program: "jupyter-notebook" },
    { name: "xdotool", program: "xdotool" },
    { name: "chromium", program: "chromium" },
  ],
} satisfies Record<string, Package[]>;

export type Group = keyof typeof PACKAGES;

const DEBIAN_ARCHITECTURE = { x86_64: "amd64", aarch64: "arm64" }[Deno.build.arch];

export function hasApt(): boolean {
  return which("apt-get", SYSTEM_PATH) !== undefined;
}

/** dpkg keeps a package's checksums only while it is installed, and looking is far quicker than asking. */
function isInstalled(name: string): boolean {
  return [name, `${name}:${DEBIAN_ARCHITECTURE}`].some((file) => statIfAny(`/var/lib/dpkg/info/${file}.md5sums`));
}

/** What these groups still lack. Away from Debian, only programs can be checked. */
export function missingPackages(settings: Settings, groups: Group[]): Package[] {
  return groups.flatMap((group): Package[] => PACKAGES[group]).filter(({ name, program, brew }) => {
    if (Deno.build.os === "darwin" && !brew) return false;
    if (program && which(program, `${settings.path}:${SYSTEM_PATH}`)) return false;
    return hasApt() ? !isInstalled(name) : program !== undefined;
  });
}

export const APT_ENVIRONMENT = { DEBIAN_FRONTEND: "noninteractive", LC_ALL: "C.UTF-8", PATH: SYSTEM_PATH };
export const APT_INSTALL = ["install", "--yes", "--no-install-recommends", "-o", "DPkg::Lock::Timeout=600"];

/** Needs root. */
export async function installPackages(packages: Package[]): Promise<void> {
  const names = [...new Set(packages.map(({ name }) => name))];
  say(`installing Debian packages: ${names.join(", ")}`);
  // One unreachable source fails the whole update, though the others may hold all that is needed.
  await runStep(["apt-get", "update"], APT_ENVIRONMENT).catch((error) => say(error.message));
  await runStep(["apt-get", ...APT_INSTALL, ...names], APT_ENVIRONMENT);
}
