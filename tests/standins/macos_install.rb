# frozen_string_literal: true

# Does for one macOS plan of the committed tap what Homebrew would, on the stand-in Mac that
# macos.py makes.
require "json"
%w[choice/search install/source/build install/installers install/user_inputs
   install/macos/library_keg install/macos/python_keg
   install/macos/toolchain].each do |name|
  require "tfgpu/#{name}"
end

given = JSON.parse(ARGV.first)
root = given["root"]
TFGPU::Mac.prepend(Module.new { define_method(:initialize) { super(root: root) } })
TFGPU.data("macos")["driver"]["library"].prepend(root)
TFGPU.data("macos")["toolkits"].each_value { |toolkit| toolkit["folder"].prepend(root) }

begin
  stack = TFGPU::Table.default.stack(given["stack"])
  stack = stack.with(python: given["python"]) if given["python"]
  request = TFGPU::Request.new(formula: given["formula"], os: "macos",
                               capabilities: given.fetch("cards", ["3.0"]))
  plan = TFGPU::Plan.new(TFGPU::Table.default, stack, request)
  plan.lock.merge!(given.slice("pip"))
  user_inputs = TFGPU::UserInputs.new(plan, {})
  state = Struct.new(:plan, :user_inputs, :compile?).new(plan, user_inputs, true)
  archives = given["archives"].to_h { |role| [role, "#{root}/archives/#{role}"] }
  job = TFGPU::Installers.job(
    state,
    prefix: "#{root}/keg", opt_prefix: "#{root}/opt", buildpath: "#{root}/build",
    logs: "#{root}/logs", cache: "#{root}/cache", clients: {}, archives: archives,
    heading: ->(name) { puts "==> #{name}" }
  )
  case given["step"]
  when "link"
    cuda = TFGPU::MacOS::CudaFolder.new(job)
    cuda.fill(TFGPU::MacOS::Nvidia.new(job))
    TFGPU::MacOS::Linkage.point_at(cuda.lib, given["folder"])
  when "configure"
    nvidia = TFGPU::MacOS::Nvidia.new(job)
    build = TFGPU::Source::Build.new(job, nvidia, ENV["HOMEBREW_TFGPU_PYTHON"])
    build.prepare
    bsd = { "uname" => "echo Darwin",
            "sed"   => '[ "$1$2" = -i ] && shift 2 && set -- -i "$@"; exec /bin/sed "$@"' }
    tools = job.workspace.folder("macos")
    bsd.each do |name, line|
      File.write(File.join(tools, name), "#!/bin/sh\n#{line}\n", perm: 0o755)
    end
    build.configure
  else
    keg = (given["formula"] == "libtensorflow") ? TFGPU::LibraryKeg : TFGPU::PythonKeg
    keg.for(job).install
  end
rescue TFGPU::Error => e
  abort e.message
end
