-- Tables, closures, strings and the collector: a warehouse takes orders and reports on them.
local rounds = math.ceil(6 * tonumber(arg[1] or 100) / 100)
local seed = 1

local function random(limit)
    seed = (seed * 1103515245 + 12345) % 2147483648
    return seed // 256 % limit + 1
end

local Item = {}
Item.__index = Item

function Item.new(name)
    return setmetatable({ name = name, stock = 0, price = random(400) / 4 }, Item)
end

function Item:value()
    return self.stock * self.price
end

local function orders(count)
    return coroutine.wrap(function()
        for _ = 1, count do
            coroutine.yield(string.format("part-%d:%d", random(800), random(20)))
        end
    end)
end

local function best_load(items, capacity)
    local best = {}
    for room = 0, capacity do
        best[room] = 0
    end
    for index = 1, 100 do
        local weight, value = items[index].stock, items[index]:value()
        for room = capacity, weight, -1 do
            local with = best[room - weight] + value
            if with > best[room] then
                best[room] = with
            end
        end
    end
    return best[capacity]
end

local checksum = 0
for _ = 1, rounds do
    local by_name, items = {}, {}
    for order in orders(5000) do
        local name, count = order:match("^([%w-]+):(%d+)$")
        local item = by_name[name]
        if not item then
            item = Item.new(name)
            by_name[name] = item
            items[#items + 1] = item
        end
        item.stock = item.stock + tonumber(count)
    end
    table.sort(items, function(a, b)
        return a.stock > b.stock or (a.stock == b.stock and a.name < b.name)
    end)
    local lines = {}
    for index, item in ipairs(items) do
        lines[index] = item.name:upper() .. "=" .. item.stock
    end
    checksum = (checksum * 31 + #table.concat(lines, ",") + math.floor(best_load(items, 2000)))
        % 1000000007
end
print(checksum)
