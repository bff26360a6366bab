# frozen_string_literal: true

require_relative "plan"

module TFGPU
  # Finds what to offer in place of a refused request.
  class Nearest
    # Each pin of a request with its value when it is not set, in the order of relaxing them.
    UNPINNED = { major: nil, cudnn: nil, cuda: nil, release: nil, source: false }.freeze

    # The block returns the Search for a request.
    def initialize(table, request, &search)
      @table = table
      @request = request
      @search = search
    end

    # Returns the plan that serves all the cards with the least change, or else one for each.
    def plans
      cards = @table.served(@request.capabilities)
      return [] if cards.empty? && @request.capabilities.any?

      together = relaxed_plan(cards)
      return [together] if together

      cards.map { |card| relaxed_plan([card]) }.compact
    end

    def offer(plan)
      drivers = driver_range(plan) if plan.request.driver != @request.driver
      key = plan.forward_compatible? ? :nearest_on_request : :nearest
      TFGPU.say(key, stack: plan.title, driver: drivers, command: plan.command)
    end

    private

    # Returns the plan for these cards that changes the request least.
    def relaxed_plan(cards)
      relaxations(@request.with(capabilities: cards)).each do |request|
        search = @search.call(request)
        next unless search.plan
        return closest_release(search.plan, search.fitting) if @request.release && !request.release

        return search.plan
      end
      nil
    end

    # Returns the request with more and more pins dropped, and then the same with any driver.
    def relaxations(request)
      pins = UNPINNED.keys.select { |pin| request[pin] }
      subsets = (0..pins.size).flat_map { |count| pins.combination(count).to_a }
      [request.driver, nil].product(subsets).map do |driver, dropped|
        request.with(driver: driver, **UNPINNED.slice(*dropped))
      end
    end

    # Returns the plan with the first series from the requested one on, or else the default plan.
    # Code that was written for one release runs best on the next one.
    def closest_release(default, fitting)
      asked = Version[@request.release].series
      same_route = fitting.select { |stack| stack.route == default.stack.route }
      later = same_route.select { |stack| Version[stack.release.series] >= asked }
      closest = later.min_by { |stack| Version[stack.release.series] }
      return default if closest.nil? || closest.equal?(default.stack)

      Plan.new(@table, closest, default.request.with(release: closest.release.series))
    end

    def driver_range(plan)
      oldest = plan.oldest_driver
      last = @table.last_drivers(plan.capabilities).min
      return TFGPU.say(:driver_range, oldest: oldest, last: last) if oldest && last
      return TFGPU.say(:driver_from, oldest: oldest) if oldest

      TFGPU.say(:driver_until, last: last) if last
    end
  end
end
