# frozen_string_literal: true

# Does for one Linux plan what Homebrew would, with plain Ruby. Its argument is the JSON that
# source.py writes.
require "json"

given = JSON.parse(ARGV.first)
%w[choice/search install/source/build install/installers install/user_inputs
   install/library_keg install/python_keg].each do |name|
  require File.join(given["tap"], "lib/tfgpu", name)
end

begin
  stack = TFGPU::Table.default.stack(given["stack"])
  stack.build["configure"].delete(given["drop"]) if given["drop"]
  stack.build["targets"][given["formula"]] = given["targets"] if given["targets"]
  request = TFGPU::Request.new(formula: given["formula"], os: "linux",
                               capabilities: given["cards"], source: !stack.build.nil?)
  plan = TFGPU::Plan.new(TFGPU::Table.default, stack, request)
  user_inputs = TFGPU::UserInputs.from_env(plan, ENV)
  problems = user_inputs.problems
  if problems.empty? && plan.source?
    problems = TFGPU::Source::Readiness.new(plan, user_inputs, ENV["HOMEBREW_CACHE"]).problems
  end
  raise TFGPU::Error, problems.join("\n") if problems.any? && given["step"] == "install"

  user_inputs.stage(ENV["HOMEBREW_CACHE"])
  archives = user_inputs.archives.to_h do |role, archive|
    [role, archive["path"] || given["archives"][role]]
  end
  state = Struct.new(:plan, :user_inputs, :compile?).new(plan, user_inputs, given["compile"])
  job = TFGPU::Installers.job(
    state,
    prefix: given["keg"], opt_prefix: given["keg"], buildpath: given["tree"], logs: given["logs"],
    cache: ENV["HOMEBREW_CACHE"], clients: given["clients"], archives: archives,
    heading: ->(name) { puts "==> #{name}" }
  )
  if given["step"] == "install"
    keg = (given["formula"] == "libtensorflow") ? TFGPU::LibraryKeg : TFGPU::PythonKeg
    keg.new(job).install
  else
    clients = TFGPU::Clients.new(job)
    environment = job.workspace.once("test-python", []) do |path|
      clients.conda(plan.lock["conda"], path)
      numpy = plan.lock["pip"].select { |package| package["name"] == "numpy" }
      clients.pip(numpy, python: "#{path}/bin/python")
    end
    nvidia = TFGPU::NvidiaArchives.new(job)
    build = TFGPU::Source::Build.new(job, nvidia, "#{environment}/bin/python")
    build.prepare
    build.configure if given["step"] != "prepare"
    build.compile if given["step"] == "compile"
  end
rescue TFGPU::Error => e
  abort e.message
end
