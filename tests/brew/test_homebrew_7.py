"""The tap calls nothing that Homebrew has deprecated.

The names are from the migration guide for Homebrew 7.0.0, https://brew.sh/7.0.0-migration-guide/.
"""

import re

import pytest

from rubies import ROOT
from standins.homebrew import TAP

DEPRECATED_METHODS = [
    "cp_path_sub",
    "ds_store?",
    "ensure_writable",
    "file_type",
    "install_info",
    "magic_number",
    "resolved_path",
    "resolved_path_exists?",
    "rmdir_if_possible",
    "text_executable?",
    "uninstall_info",
    "zipinfo",
    "no_weak_imports",
    "no_fixup_chains",
    "libxml2",
    "sdk_path_if_needed",
    "llvm_clang_build_version",
    "each_python",
    "user_site_packages",
    "in_sys_path?",
    "reads_brewed_pth_files?",
    "homebrew_site_packages",
]
DEPRECATED_FORMS = [
    r"\bLanguage::Python\.site_packages\b(?![ (])",
    r"\bBazaarDownloadStrategy\b|using: :bzr",
    r"\bUnpackStrategy::(Air|Bazaar|Cab|Lha|Lzma|Pax|Rar|Sit|Xar)\b",
    r"\ballow_untrusted:|\bverified:|\bcontainer type:",
    r"\bdepends_on :macos\b",
    r"\bassert_equal[ (]nil\b",
    r"\bHOMEBREW_(ASK|EVAL_ALL|USE_INTERNAL_API|NO_SANDBOX_(LINUX|CASK)|(NO_)?REQUIRE_TAP_TRUST)\b",
    r"--eval-all\b",
    # The source of Homebrew 6.0.18 marks these as the next to go.
    r"(?<!Homebrew\.)\b(safe|quiet)_system\b",
    r"\bdef post_install\b|^ *(uninstall_)?(pre|post)flight do",
]
FILES = ("lib/tfgpu/**/*.rb", "Formula/*.rb", "Casks/*.rb", "cmd/*", ".github/**/*.yml")


def test_no_file_has_a_name_that_homebrew_7_deprecates():
    methods = [rf"[.:]{re.escape(name)}(?!\w)" for name in DEPRECATED_METHODS]
    deprecated = re.compile("|".join(methods + DEPRECATED_FORMS), re.MULTILINE)
    files = [file for pattern in FILES for file in ROOT.glob(pattern)]
    assert len(files) > 100
    found = [
        f"{file.relative_to(ROOT)}: {match[0]}"
        for file in files
        for match in deprecated.finditer(file.read_text())
    ]
    assert found == []


@pytest.fixture
def developer(homebrew, wheel_world):
    """Runs brew as for a developer, for whom a deprecated call is an error.

    The tap's calls of Pathname's methods are deprecated as in Homebrew 7.
    """
    homebrew.use(wheel_world.tap, wheel_world.mirrors)
    library = homebrew.tapped / "lib/tfgpu/homebrew.rb"
    original = library.read_text()
    library.write_text(f"""{original}
        Pathname.prepend(Module.new do
          %w[{" ".join(DEPRECATED_METHODS)}].each do |name|
            next unless Pathname.method_defined?(name)

            define_method(name) do |*arguments, &block|
              raise "#{{name}} is deprecated" if caller.first.include?("homebrew-tfgpu")

              super(*arguments, &block)
            end
          end
        end)
    """)
    yield lambda *words: homebrew(*words, env={"HOMEBREW_DEVELOPER": "1"}).output
    library.write_text(original)


def test_installing_and_upgrading_meet_no_deprecation(developer):
    for command in (
        "install tensorflow-gpu --with-cc=3.0",
        "reinstall tensorflow-gpu --with-cc=6.1",
        "upgrade tensorflow-gpu",
        "info tensorflow-gpu",
    ):
        assert not re.search("deprecated|disabled", developer(*command.split())), command


def test_the_committed_formulae_and_casks_load_without_a_deprecation(homebrew):
    homebrew.use(ROOT)
    run = homebrew("readall", "--os=all", "--arch=all", TAP, env={"HOMEBREW_DEVELOPER": "1"})
    assert not re.search("deprecated|disabled|rror", run.output), run.output
